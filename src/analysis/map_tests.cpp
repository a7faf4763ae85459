#include "map_tests.hpp"

#include "gyrus/config/inference.hpp"
#include "gyrus/core/error.hpp"
#include "map_extras.hpp"
#include "region_draws.hpp"

namespace gyrus::analysis {
namespace {

using engine::Address;
using engine::Records;
using engine::Unit;

/// Ranges double in length: few units for many draws, and the same ones when draws are added.
std::vector<Range> draw_ranges(Index draws) {
  constexpr Index shortest = 256;
  constexpr Index longest = 65536;
  std::vector<Range> ranges;
  for (Index begin = 0; begin < draws; begin = ranges.back().end) {
    ranges.push_back({begin, std::min(draws, begin + std::clamp(begin, shortest, longest))});
  }
  return ranges;
}

engine::Worker tally_worker(const SharedTests& tests, Records& records) {
  return [tests, &records, source = tests->null().start(records),
          loaded = engine::Latest<Address, std::shared_ptr<stats::Statistic>>()](
             const Unit& unit) mutable {
    const Address& at = unit.address;
    const MapTest& test = tests->at({at.subject, at.part});
    stats::Statistic& statistic =
        *loaded(test.key.address(at.voxels), [&] { return source(test, at.voxels); });
    const stats::Tally tally = stats::tally_draws(*tests->null().device, statistic, at.draws,
                                                  at.voxels.size(), test.scale.two_sided);
    Eigen::ArrayXf packed(2 * at.voxels.size() + at.draws.size());
    packed << tally.observed, tally.reached, tally.maxima;
    records.put(tests->null().name, at, packed);
  };
}

/// Both must reject.
Verdict joined(stats::Tally own, const Verdict& first, const Verdict& second) {
  Verdict both{std::move(own), stats::both_hold(first.p, second.p)};
  for (const auto& [name, p] : first.extras)
    both.extras[name] = stats::both_hold(p, second.extras.at(name));
  return both;
}

std::vector<OtherTest> written_beside(const MapTest& test) {
  std::vector<OtherTest> others;
  for (const auto& other : {test.presupposes, test.confirmed_by}) {
    if (other && !other->prefix.empty()) others.push_back(*other);
  }
  return others;
}

}  // namespace

MapTests::MapTests(const config::Settings& settings, Null null)
    : null_(std::move(null)), wanted_(settings.inference), regions_(settings.regions) {
  for (const MapTest& test : null_.tests) {
    ensure(test.draws > 0 || !test.possible, "a test has draws");
    ensure(numbers_.emplace(test.key, std::ssize(numbers_)).second, "each test has its own key");
  }
  if (wanted_) check_whole_maps(null_, settings);
}

std::vector<const MapTest*> MapTests::family(TestKey key) const {
  std::vector<const MapTest*> members;
  for (auto entry = numbers_.lower_bound({key.subject, std::numeric_limits<Index>::min()});
       entry != numbers_.end() && entry->first.subject == key.subject; ++entry) {
    if (null_.tests[entry->second].possible) members.push_back(&null_.tests[entry->second]);
  }
  return members;
}

void MapTests::add_stages(engine::Job& job) const {
  engine::Stage stage{.name = null_.name,
                      .start = [tests = shared_from_this()](
                                   Records& records) { return tally_worker(tests, records); },
                      .uses_device = true};
  Index setup = 0;
  for (const MapTest& test : null_.tests) {
    if (!test.possible) continue;
    stage.bytes = std::max(stage.bytes, test.cost.bytes);
    ++setup;
    for (const Range tile : test.shape->tiles) {
      for (const Range draws : draw_ranges(test.draws)) {
        const double per_voxel = test.cost.per_draw * static_cast<double>(draws.size()) +
                                 (draws.begin == 0 ? test.cost.per_voxel : 0);
        stage.units.push_back({test.key.address(tile, draws),
                               per_voxel * static_cast<double>(tile.size()), setup, test.cost.setup,
                               test.strands ? test.strands(tile) : Range{}});
      }
    }
  }
  job.stages.push_back(std::move(stage));
  if (regions_) add_region_stage(job, shared_from_this(), *regions_);
  if (wanted_) add_extra_stages(job, shared_from_this());
}

stats::Tally MapTests::tally(Records& records, TestKey key, Range tile) const {
  const MapTest& test = at(key);
  const Index voxels = tile.empty() ? test.shape->voxels : tile.size();
  if (!test.possible) {
    const auto missing = [](Index size) { return Eigen::ArrayXf::Constant(size, NAN); };
    return {missing(voxels), missing(voxels), missing(test.draws)};
  }
  stats::Tally tally{Eigen::ArrayXf(voxels), Eigen::ArrayXf::Zero(voxels),
                     Eigen::ArrayXf::Constant(test.draws, -INFINITY), test.scale.two_sided};
  for (const Range part : tile.empty() ? test.shape->tiles : std::vector{tile}) {
    const Index first = part.begin - tile.begin;
    for (const Range draws : draw_ranges(test.draws)) {
      Eigen::ArrayXf packed(2 * part.size() + draws.size());
      records.read(null_.name, key.address(part, draws), packed);
      tally.observed.segment(first, part.size()) = packed.head(part.size());
      tally.reached.segment(first, part.size()) += packed.segment(part.size(), part.size());
      auto maxima = tally.maxima.segment(draws.begin, draws.size());
      maxima = maxima.max(packed.tail(draws.size()));
    }
  }
  return tally;
}

Verdict MapTests::read(Records& records, TestKey key) const {
  return read_among(records, key, wanted_ && wanted_->across_maps ? std::ssize(family(key)) : 1);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as tests rest on others
Verdict MapTests::read_among(Records& records, TestKey key, Index maps) const {
  const MapTest& test = at(key);
  Verdict verdict{tally(records, key)};
  verdict.p = stats::p_values(verdict.tally);
  if (wanted_) verdict.extras = read_extras(*this, records, test, verdict.tally, maps);
  if (const auto& other = test.presupposes)
    verdict = joined(verdict.tally, other->tests->read_among(records, other->key, maps), verdict);
  if (const auto& other = test.confirmed_by)
    verdict = joined(verdict.tally, verdict, other->tests->read_among(records, other->key, maps));
  return verdict;
}

engine::Publication MapTests::publication(const std::string& effect_name, Effect effect) const {
  engine::Publication result;
  for (const MapTest& test : null_.tests) {
    test.place().declare(result.layout, effect_name);
    const double cost = MapCost(*test.shape).cost + declare(result, test.key);
    result.units.push_back({test.key.address(), cost});
  }
  result.start = [tests = shared_from_this(), effect_name, effect = std::move(effect)](
                     Records& records, const engine::Output& output) {
    return [&, tests, effect_name, effect](const Unit& unit) {
      const MapTest& test = tests->at({unit.address.subject, unit.address.part});
      const Eigen::ArrayXf values = effect(records, test);
      test.place().write(output, effect_name, values);
      tests->write(records, output, test.key, effect_name, values);
    };
  };
  result.summarise = [tests = shared_from_this()](Records& records) {
    engine::Summary summary;
    for (const MapTest& test : tests->null_.tests) tests->summarise(summary, records, test.key);
    return summary;
  };
  return result;
}

double MapTests::declare(engine::Publication& publication, TestKey key) const {
  const MapTest& test = at(key);
  const MapPlace place = test.place();
  place.declare_test(publication.layout, test.draws);
  if (regions_) publication.layout.maps.push_back(tested_entry(test));
  for (const OtherTest& other : written_beside(test)) {
    place.declare(publication.layout, other.prefix + "statistic");
    publication.layout.datasets.push_back({place.path(other.prefix + "null_max"),
                                           io::Element::float32,
                                           {other.tests->at(other.key).draws}});
  }
  const MapCost each(*test.shape);
  publication.bytes =
      std::max(publication.bytes, 2 * each.bytes + 32 * static_cast<double>(test.draws));
  return 5 * each.cost + (wanted_ ? declare_extras(*this, publication, test) : 0);
}

Verdict MapTests::write(Records& records, const engine::Output& output, TestKey key,
                        const std::string& effect_name, const Eigen::ArrayXf& effect) const {
  const MapTest& test = at(key);
  const MapPlace place = test.place();
  for (const OtherTest& other : written_beside(test)) {
    const stats::Tally tally = other.tests->tally(records, other.key);
    place.write(output, other.prefix + "statistic", tally.observed);
    write_region(output, place.path(other.prefix + "null_max"), {{0, tally.maxima.size()}},
                 tally.maxima);
  }
  Verdict verdict = read(records, key);
  place.write_test(output, verdict.tally, verdict.p, effect_name, effect);
  if (regions_) put_region_test(records, *this, key, *regions_);
  if (wanted_) write_extras(*this, records, output, test, verdict, effect_name, effect);
  records.put(null_.name + " passing", key.address(), std::array{Passing(verdict.p)});
  return verdict;
}

Passing MapTests::summarise(engine::Summary& summary, Records& records, TestKey key) const {
  const MapTest& test = at(key);
  const Passing passing = records.get<Passing>(null_.name + " passing", key.address()).front();
  summary.figures.push_back(
      {test.id(), test.map, "significant_voxels", passing.voxels, passing.least_p});
  if (wanted_) summarise_extras(*this, summary, records, test);
  return passing;
}

}  // namespace gyrus::analysis
