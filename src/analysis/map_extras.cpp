#include "map_extras.hpp"
#include "gyrus/config/inference.hpp"
#include "gyrus/stats/tail.hpp"

namespace gyrus::analysis {
namespace {

using engine::Address;
using engine::Records;
using engine::Unit;

std::string p_name(const std::string& measure) {
  return measure.empty() ? "p_fwer" : "p_fwer_" + measure;
}

std::string tails_name(const MapTests& tests) {
  return tests.null().name + " tails";
}
std::string across_name(const MapTests& tests) {
  return tests.null().name + " across";
}

/// Where the draws are all that there are, their count is exact.
bool has_tails(const MapTest& test) {
  return test.possible && !test.exhaustive && stats::Tail::length(test.draws) > 0;
}

engine::Stage tail_stage(const SharedTests& tests) {
  engine::Stage stage{.name = tails_name(*tests), .uses_device = true};
  Index setup = 0;
  for (const MapTest& test : tests->null().tests) {
    if (!has_tails(test)) continue;
    const auto draws = static_cast<double>(test.draws);
    const Index rows = stats::tail_rows + 4 * stats::Tail::length(test.draws);
    stage.bytes =
        std::max(stage.bytes, test.cost.bytes + 8 * draws +
                                  static_cast<double>(4 * rows * test.shape->tiles[0].size()));
    ++setup;
    const double per_voxel = test.cost.per_voxel + draws * (test.cost.per_draw + 50);
    for (const Range tile : test.shape->tiles) {
      stage.units.push_back({test.key.address(tile, {0, test.draws}),
                             per_voxel * static_cast<double>(tile.size()), setup, test.cost.setup,
                             test.strands ? test.strands(tile) : Range{}});
    }
  }
  stage.start = [tests](Records& records) {
    return [&records, tests, source = tests->null().start(records)](const Unit& unit) {
      const Address& at = unit.address;
      const MapTest& test = tests->at({at.subject, at.part});
      records.put(tails_name(*tests), at,
                  stats::voxel_tails(*tests->null().device, *source(test, at.voxels),
                                     tests->tally(records, test.key, at.voxels), test.draws));
    };
  };
  return stage;
}

void add_tails(std::map<std::string, Array>& extras, const MapTests& tests, Records& records,
               const MapTest& test, const stats::Tally& tally) {
  stats::PValues p = stats::p_values(tally);
  if (has_tails(test)) {
    Array fitted(test.shape->voxels);
    for (const Range tile : test.shape->tiles) {
      records.read(tails_name(tests), test.key.address(tile, {0, test.draws}),
                   fitted.segment(tile.begin, tile.size()));
    }
    p = {fitted.isNaN().select(p.uncorrected, fitted),
         stats::family_wise_tail(tally, p.family_wise)};
  }
  extras["p_tail"] = p.uncorrected;
  extras["p_fwer_tail"] = p.family_wise;
}

/// Those of a test's family that have as many draws, and so can be compared draw by draw.
std::vector<const MapTest*> peers_of(const MapTests& tests, const MapTest& test) {
  std::vector<const MapTest*> peers = tests.family(test.key);
  std::erase_if(peers, [&](const MapTest* other) { return other->draws != test.draws; });
  return peers;
}

Address peers_address(const MapTest& test) {
  return {.subject = test.key.subject, .draws = {0, test.draws}};
}

/// Two ways to the same sum round differently, and a tie must count.
Eigen::ArrayXf sizes_of(const MapTest& test, const Measure& measure) {
  const Eigen::ArrayXf sizes =
      test.scale.two_sided ? Eigen::ArrayXf(measure.observed.abs()) : measure.observed;
  return sizes * (measure.name.empty() ? 1 : 1 - 1e-5F);
}

/// Draws x measures: the least family-wise p that any of the peers has in that draw.
Eigen::ArrayXXd least_p(const MapTests& tests, Records& records, const MapTest& first) {
  Eigen::ArrayXXd least =
      Eigen::ArrayXXd::Ones(first.draws, std::ssize(measure_names(*tests.wanted())));
  for (const MapTest* test : peers_of(tests, first)) {
    const Landscape found = read_landscape(tests, records, *test, tests.tally(records, test->key));
    for (Index i = 0; i < least.cols(); ++i) {
      const float observed = sizes_of(*test, found.measures[i]).maxCoeff<Eigen::PropagateNumbers>();
      if (std::isnan(observed)) continue;
      least.col(i) = least.col(i).min(stats::p_of_draws(observed, found.measures[i].maxima));
    }
  }
  return least;
}

engine::Stage across_stage(const SharedTests& tests) {
  engine::Stage stage{.name = across_name(*tests)};
  std::map<Address, double> costs;
  for (const MapTest& test : tests->null().tests) {
    if (!test.possible) continue;
    costs[peers_address(test)] += 5000 * static_cast<double>(test.shape->voxels + test.draws);
    stage.bytes =
        std::max(stage.bytes, landscape_bytes(*tests->wanted(), test) +
                                  static_cast<double>(40 * test.shape->voxels + 80 * test.draws));
  }
  for (const auto& [address, cost] : costs) stage.units.push_back({address, cost});
  stage.start = [tests](Records& records) {
    return [&records, tests](const Unit& unit) {
      const std::vector<const MapTest*> family = tests->family({unit.address.subject});
      const MapTest* first = *std::ranges::find(family, unit.address.draws.size(), &MapTest::draws);
      records.put(across_name(*tests), unit.address, least_p(*tests, records, *first));
    };
  };
  return stage;
}

/// Peers are corrected together by their draws. Their share of the level is that of the family.
Array corrected_across(const MapTests& tests, Records& records, const MapTest& test, Index measure,
                       const Array& p, Index family) {
  if (!test.possible) return p;
  Array least(test.draws);
  records.read(across_name(tests), peers_address(test), least, measure * test.draws);
  const auto maps = static_cast<double>(std::max(family, std::ssize(tests.family(test.key))));
  const Array raised =
      stats::p_across(p, least) * maps / static_cast<double>(peers_of(tests, test).size());
  return (raised > 1).select(1, raised);
}

}  // namespace

void add_extra_stages(engine::Job& job, const SharedTests& tests) {
  if (tests->null().tests.empty()) return;
  if (tests->wanted()->tail) job.stages.push_back(tail_stage(tests));
  add_whole_map_stages(job, tests);
  if (tests->wanted()->across_maps) job.stages.push_back(across_stage(tests));
}

std::vector<std::string> extra_names(const config::Inference& wanted) {
  std::vector<std::string> names;
  for (const std::string& measure : measure_names(wanted)) {
    if (!measure.empty()) names.push_back(p_name(measure));
    if (wanted.across_maps) names.push_back(p_name(measure) + "_across");
  }
  if (wanted.tail) names.insert(names.end(), {"p_tail", "p_fwer_tail"});
  return names;
}

std::map<std::string, Array> read_extras(const MapTests& tests, Records& records,
                                         const MapTest& test, const stats::Tally& tally,
                                         Index family) {
  std::map<std::string, Array> extras;
  const Landscape found = read_landscape(tests, records, test, tally);
  for (Index i = 0; i < std::ssize(found.measures); ++i) {
    const Measure& measure = found.measures[i];
    const Array p = stats::family_wise_p(sizes_of(test, measure), measure.maxima);
    if (i > 0) extras[p_name(measure.name)] = p;
    if (tests.wanted()->across_maps)
      extras[p_name(measure.name) + "_across"] =
          corrected_across(tests, records, test, i, p, family);
  }
  if (tests.wanted()->tail) add_tails(extras, tests, records, test, tally);
  return extras;
}

}  // namespace gyrus::analysis
