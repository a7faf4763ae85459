#include "encoding_null.hpp"

#include <algorithm>
#include <utility>

#include "encoding_scores.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "responses.hpp"

namespace gyrus::analysis::encoding {
namespace {

using engine::Address;
using engine::Latest;
using engine::Records;
using engine::Unit;

const char* name_of(NullKind kind) {
  return kind == NullKind::flip ? "null" : "gain null";
}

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
  NullWorker(const Study& study, Records& records, NullKind kind)
      : study_(study), records_(records), kind_(kind), tiles_(*study.device, records) {}

  void operator()(const Unit& unit) {
    const Address& at = unit.address;
    const Cohort& cohort = study_.cohort_of(at.subject);
    compute::Device& device = *study_.device;
    stats::SignOperators& signs = signs_(&cohort, [&] {
      return stats::SignOperators(device, cohort.flips, cohort.sampling.blocks);
    });
    const stats::Tally tally =
        stats::tally_draws(device, statistic(cohort, at), signs, at.draws, at.voxels.size());
    Eigen::ArrayXf packed(2 * at.voxels.size() + at.draws.size());
    packed << tally.observed, tally.reached, tally.maxima;
    records_.put(name_of(kind_), at, packed);
  }

 private:
  stats::Statistic& statistic(const Cohort& cohort, const Address& at) {
    compute::Device& device = *study_.device;
    const Address tile{.subject = at.subject, .part = at.part, .voxels = at.voxels};
    if (kind_ == NullKind::gain) {
      return gains_(tile, [&] {
        return stats::SumStatistic(device,
                                   read_gains(study_, records_, at.subject, at.part, at.voxels));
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
      scores.load(tiles_.get(at.subject, at.voxels));
      tiles_.fetch_after(at.subject, at.voxels, study_.shape_of(at.subject));
    }
    return scores;
  }

  const Study& study_;
  Records& records_;
  NullKind kind_;
  TileCache tiles_;
  Latest<const Cohort*, stats::SignOperators> signs_;
  Latest<std::pair<const Cohort*, Index>, stats::Contrast> contrast_;
  Latest<std::pair<Index, Index>, stats::ScoreStatistic> scores_;
  Latest<Address, stats::SumStatistic> gains_;
  Address loaded_;
};

/// In the units of Unit::cost.
struct NullCost {
  NullCost(const Cohort& cohort, const Test& test, NullKind kind, const Subject& shape) {
    const Index count = cohort.sampling.blocks.count();
    const auto blocks = static_cast<double>(count);
    const auto voxels = static_cast<double>(shape.tiles.front().size() + compute::voxel_multiple);
    per_draw = blocks + 15;
    bytes = 16 * blocks * voxels;
    if (kind == NullKind::gain) return;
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

}  // namespace

engine::Stage null_stage(const SharedStudy& study, NullKind kind) {
  engine::Stage stage{.name = name_of(kind), .start = [study, kind](Records& records) {
                        return NullWorker(*study, records, kind);
                      }};
  stage.uses_device = true;
  Index setup = 0;
  for (const Cohort& cohort : study->cohorts) {
    Indices subjects = cohort.subjects;
    if (study->tests_group()) subjects.push_back(study->group());
    for (Index map = 0; map < std::ssize(cohort.tests); ++map) {
      const Test& test = cohort.tests[map];
      if (!test.possible() || (kind == NullKind::gain && !test.needs_gain)) continue;
      for (const Index subject : subjects) {
        const Subject& shape = study->shape_of(subject);
        const NullCost cost(cohort, test, kind, shape);
        stage.bytes = std::max(stage.bytes, cost.bytes);
        ++setup;
        for (const Range tile : shape.tiles) {
          const bool after_search = kind == NullKind::gain || subject == study->group();
          for (const Range draws : draw_ranges(cohort.flips.count())) {
            const double per_voxel = cost.per_draw * static_cast<double>(draws.size()) +
                                     (draws.begin == 0 ? cost.per_voxel : 0);
            stage.units.push_back({{subject, -1, map, tile, draws},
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

stats::Tally read_tally(const Study& study, Records& records, NullKind kind, Index subject,
                        Index map) {
  const Subject& shape = study.shape_of(subject);
  const Index count = study.cohort_of(subject).flips.count();
  stats::Tally tally{Eigen::ArrayXf(shape.voxels), Eigen::ArrayXf::Zero(shape.voxels),
                     Eigen::ArrayXf::Constant(count, -INFINITY)};
  for (const Range tile : shape.tiles) {
    for (const Range draws : draw_ranges(count)) {
      Eigen::ArrayXf packed(2 * tile.size() + draws.size());
      records.read(name_of(kind), {subject, -1, map, tile, draws}, packed);
      tally.observed.segment(tile.begin, tile.size()) = packed.head(tile.size());
      tally.reached.segment(tile.begin, tile.size()) += packed.segment(tile.size(), tile.size());
      auto maxima = tally.maxima.segment(draws.begin, draws.size());
      maxima = maxima.max(packed.tail(draws.size()));
    }
  }
  return tally;
}

}  // namespace gyrus::analysis::encoding
