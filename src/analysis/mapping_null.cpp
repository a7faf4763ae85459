#include "mapping_null.hpp"

#include <algorithm>
#include <utility>

#include "gyrus/stats/score_statistic.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "mapping_scores.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Address;
using engine::Latest;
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

class NullWorker {
 public:
  NullWorker(const Study& study, Records& records, const Null& null)
      : study_(study), records_(records), null_(null), tiles_(*study.device, records) {}

  void operator()(const Unit& unit) {
    const Address& at = unit.address;
    const Cohort& cohort = study_.cohort_of(at.subject);
    compute::Device& device = *study_.device;
    stats::SignOperators& signs = signs_(&cohort, [&] {
      return stats::SignOperators(device, null_.flips[study_.cohort_number(at.subject)],
                                  cohort.sampling.blocks);
    });
    const stats::Tally tally =
        stats::tally_draws(device, statistic(cohort, at), signs, at.draws, at.voxels.size());
    Eigen::ArrayXf packed(2 * at.voxels.size() + at.draws.size());
    packed << tally.observed, tally.reached, tally.maxima;
    records_.put(null_.name, at, packed);
  }

 private:
  stats::Statistic& statistic(const Cohort& cohort, const Address& at) {
    compute::Device& device = *study_.device;
    const Address tile{.subject = at.subject, .part = at.part, .voxels = at.voxels};
    if (null_.terms) {
      return sums_(tile, [&] {
        return stats::SumStatistic(device, null_.terms(records_, at.subject, at.part, at.voxels));
      });
    }
    stats::ScoreStatistic& scores = scores_({at.subject, at.part}, [&] {
      const stats::Contrast& contrast = contrast_({&cohort, at.part}, [&] {
        return stats::Contrast(cohort.problem.features, cohort.tests[at.part].columns,
                               cohort.sampling);
      });
      const Matrix probes = cohort.sampling.tr
                                ? read_probes(records_, at.subject, study_.shape_of(at.subject))
                                : Matrix();
      return stats::ScoreStatistic(device, contrast.for_subject(probes), cohort.sampling.blocks);
    });
    if (std::exchange(loaded_, tile) != tile) {
      scores.load(tiles_.get(at.subject, at.voxels).slice(cohort.samples()));
      tiles_.fetch_after(at.subject, at.voxels, study_.shape_of(at.subject));
    }
    return scores;
  }

  const Study& study_;
  Records& records_;
  const Null& null_;
  TileCache tiles_;
  Latest<const Cohort*, stats::SignOperators> signs_;
  Latest<std::pair<const Cohort*, Index>, stats::Contrast> contrast_;
  Latest<std::pair<Index, Index>, stats::ScoreStatistic> scores_;
  Latest<Address, stats::SumStatistic> sums_;
  Address loaded_;
};

/// In the units of Unit::cost.
struct NullCost {
  NullCost(const Cohort& cohort, const Null& null, Index map, const Subject& shape) {
    const Index count = null.terms ? std::max(cohort.items, cohort.sampling.blocks.count())
                                   : cohort.sampling.blocks.count();
    const auto blocks = static_cast<double>(count);
    const auto voxels = static_cast<double>(shape.tiles.front().size() + compute::voxel_multiple);
    per_draw = blocks + 15;
    bytes = 16 * blocks * voxels;
    if (null.terms) return;
    const Test& test = cohort.tests[map];
    const auto samples = static_cast<double>(shape.samples());
    const auto width = static_cast<double>(test.width);
    const auto others = static_cast<double>(test.others_rank);
    per_draw = static_cast<double>(stats::ScoreStatistic::draw_cost(count, test.width)) + 15;
    per_voxel = samples * (100 + 2 * others + 2.2 * width) + 3 * per_draw * std::min(width, blocks);
    setup = 1e8 + samples * (1e6 + 30 * (others * (others + 200) + width * (width + others))) +
            22 * width * width * width + 2e4 * others * others;
    bytes = tile_bytes(shape) + 4 * per_draw * (voxels + 1000) + 5 * cohort.feature_bytes() +
            8 * samples * (1200 + 6 * others + 8 * width) + 4 * 192 * blocks * width;
  }

  double setup = 0;
  double per_voxel = 0;
  double per_draw = 0;
  double bytes = 0;
};

Null null_of_maps(const Study& study, const std::string& name, bool (Test::*applies)() const) {
  Null null = null_of(study, study.tagged(name));
  for (std::size_t cohort = 0; cohort < study.cohorts.size(); ++cohort) {
    const std::vector<Test>& tests = study.cohorts[cohort].tests;
    for (Index map = 0; map < std::ssize(tests); ++map) {
      if ((tests[map].*applies)()) null.tests[cohort].push_back(map);
    }
  }
  return null;
}

}  // namespace

Null null_of(const Study& study, const std::string& name) {
  Null null{name, std::vector<Indices>(study.cohorts.size())};
  for (const Cohort& cohort : study.cohorts) null.flips.push_back(cohort.flips);
  return null;
}

Null flip_null(const Study& study) {
  return null_of_maps(study, "null", &Test::possible);
}

Null gain_null(const Study& study) {
  Null null = null_of_maps(study, "gain null", &Test::tests_gain);
  null.terms = [&study](Records& records, Index subject, Index map, Range tile) -> Tile {
    return read_gains(study, records, subject, map, tile)
        .bottomRows(study.cohort_of(subject).sampling.blocks.count());
  };
  return null;
}

engine::Stage null_stage(const SharedStudy& study, const Null& null) {
  engine::Stage stage{.name = null.name, .start = [study, null](Records& records) {
                        return NullWorker(*study, records, null);
                      }};
  stage.uses_device = true;
  Index setup = 0;
  for (std::size_t number = 0; number < study->cohorts.size(); ++number) {
    const Cohort& cohort = study->cohorts[number];
    Indices subjects = cohort.subjects;
    if (study->tests_group()) subjects.push_back(study->group());
    for (const Index test : null.tests[number]) {
      for (const Index subject : subjects) {
        const Subject& shape = study->shape_of(subject);
        const NullCost cost(cohort, null, test, shape);
        stage.bytes = std::max(stage.bytes, cost.bytes);
        ++setup;
        for (const Range tile : shape.tiles) {
          const bool after_search = null.terms || subject == study->group();
          for (const Range draws : draw_ranges(null.flips[number].count())) {
            const double per_voxel = cost.per_draw * static_cast<double>(draws.size()) +
                                     (draws.begin == 0 ? cost.per_voxel : 0);
            stage.units.push_back({{subject, -1, test, tile, draws},
                                   per_voxel * static_cast<double>(tile.size()),
                                   setup,
                                   cost.setup,
                                   after_search ? study->strands_after_search(subject, tile)
                                                : shape.strand_of(tile)});
          }
        }
      }
    }
  }
  return stage;
}

stats::Tally read_tally(const Study& study, Records& records, const Null& null, Index subject,
                        Index test) {
  const Subject& shape = study.shape_of(subject);
  const Index cohort = study.cohort_number(subject);
  const Index count = null.flips[cohort].count();
  if (!std::ranges::binary_search(null.tests[cohort], test)) {
    const auto missing = [](Index size) { return Eigen::ArrayXf::Constant(size, NAN); };
    return {missing(shape.voxels), missing(shape.voxels), missing(count)};
  }
  stats::Tally tally{Eigen::ArrayXf(shape.voxels), Eigen::ArrayXf::Zero(shape.voxels),
                     Eigen::ArrayXf::Constant(count, -INFINITY)};
  for (const Range tile : shape.tiles) {
    for (const Range draws : draw_ranges(count)) {
      Eigen::ArrayXf packed(2 * tile.size() + draws.size());
      records.read(null.name, {subject, -1, test, tile, draws}, packed);
      tally.observed.segment(tile.begin, tile.size()) = packed.head(tile.size());
      tally.reached.segment(tile.begin, tile.size()) += packed.segment(tile.size(), tile.size());
      auto maxima = tally.maxima.segment(draws.begin, draws.size());
      maxima = maxima.max(packed.tail(draws.size()));
    }
  }
  return tally;
}

Verdict read_verdict(const Study& study, Records& records, Index subject, Index map) {
  Verdict verdict{read_tally(study, records, flip_null(study), subject, map)};
  verdict.p = stats::p_values(verdict.flip);
  if (!study.cohort_of(subject).tests[map].tests_gain()) return verdict;
  verdict.gain = read_tally(study, records, gain_null(study), subject, map);
  verdict.p = stats::both_hold(verdict.p, stats::p_values(*verdict.gain));
  return verdict;
}

}  // namespace gyrus::analysis::mapping
