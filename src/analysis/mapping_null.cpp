#include "mapping_null.hpp"

#include <algorithm>
#include <utility>

#include "gyrus/stats/score_statistic.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "mapping_scores.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Latest;
using engine::Records;
using SharedStatistic = std::shared_ptr<stats::Statistic>;

/// The draws of the cohort that was last asked for.
class CohortSigns {
 public:
  CohortSigns(SharedStudy study, std::vector<stats::SignFlips> flips)
      : study_(std::move(study)), flips_(std::move(flips)) {}

  stats::SignOperators& operator()(Index subject) {
    const Index cohort = study_->cohort_number(subject);
    return signs_(cohort, [&] {
      return stats::SignOperators(*study_->device, flips_[cohort],
                                  study_->cohorts[cohort].sampling.blocks);
    });
  }

 private:
  SharedStudy study_;
  std::vector<stats::SignFlips> flips_;
  Latest<Index, stats::SignOperators> signs_;
};

class ScoreSource {
 public:
  ScoreSource(const SharedStudy& study, Records& records)
      : study_(*study),
        records_(records),
        tiles_(*study->device, records),
        signs_(study, flips_of(*study)) {}

  SharedStatistic operator()(const MapTest& test, Range tile) {
    const Index subject = test.key.subject;
    const Cohort& cohort = study_.cohort_of(subject);
    const auto& scores = scores_(test.key, [&] {
      const stats::Contrast& contrast = contrast_({&cohort, test.key.part}, [&] {
        return stats::Contrast(cohort.problem.features, cohort.tests[test.key.part].columns,
                               cohort.sampling);
      });
      const Matrix probes =
          cohort.sampling.tr ? read_probes(records_, subject, *test.shape) : Matrix();
      return std::make_shared<stats::ScoreStatistic>(*study_.device, contrast.for_subject(probes),
                                                     cohort.sampling.blocks, signs_(subject));
    });
    scores->load(tiles_.get(subject, tile).slice(cohort.samples()));
    tiles_.fetch_after(subject, tile, *test.shape);
    return scores;
  }

 private:
  const Study& study_;
  Records& records_;
  TileCache tiles_;
  CohortSigns signs_;
  Latest<std::pair<const Cohort*, Index>, stats::Contrast> contrast_;
  Latest<TestKey, std::shared_ptr<stats::ScoreStatistic>> scores_;
};

double tile_width(const Subject& shape) {
  return static_cast<double>(shape.tiles.front().size() + compute::voxel_multiple);
}

NullCost score_cost(const Cohort& cohort, const Test& test, const Subject& shape) {
  const Index count = cohort.sampling.blocks.count();
  const auto blocks = static_cast<double>(count);
  const auto samples = static_cast<double>(shape.samples());
  const auto width = static_cast<double>(test.width);
  const auto others = static_cast<double>(test.others_rank);
  const double per_draw =
      static_cast<double>(stats::ScoreStatistic::draw_cost(count, test.width)) + 15;
  return {.setup = 1e8 +
                   samples * (1e6 + 30 * (others * (others + 200) + width * (width + others))) +
                   22 * width * width * width + 2e4 * others * others,
          .per_voxel =
              samples * (100 + 2 * others + 2.2 * width) + 3 * per_draw * std::min(width, blocks),
          .per_draw = per_draw,
          .bytes = tile_bytes(shape) + 4 * per_draw * (tile_width(shape) + 1000) +
                   5 * cohort.feature_bytes() + 8 * samples * (1200 + 6 * others + 8 * width) +
                   4 * 192 * blocks * width};
}

/// Its units run once the tile's fits are done.
MapTest test_of(const Study& study, TestKey key, const std::string& map, Index draws) {
  return {.key = key,
          .shape = &study.shape_of(key.subject),
          .is_group = key.subject == study.group(),
          .map = map,
          .draws = draws,
          .strands = [&study, key](Range tile) {
            return study.strands_after_search(key.subject, tile);
          }};
}

MapTest score_test(const Study& study, TestKey key) {
  const Cohort& cohort = study.cohort_of(key.subject);
  MapTest test = test_of(study, key, study.outline.maps[key.part], cohort.flips.count());
  test.possible = cohort.tests[key.part].possible();
  test.cost = score_cost(cohort, cohort.tests[key.part], *test.shape);
  if (!test.is_group)
    test.strands = [shape = test.shape](Range tile) { return shape->strand_of(tile); };
  return test;
}

/// Those of one map and cohort are neighbours, as they share its contrast.
std::vector<TestKey> keys_of(const Study& study) {
  std::vector<TestKey> keys;
  for (const Cohort& cohort : study.cohorts) {
    for (Index map = 0; map < std::ssize(cohort.tests); ++map) {
      for (const Index subject : tested_subjects(study, cohort)) keys.push_back({subject, map});
    }
  }
  return keys;
}

SharedTests gain_tests(const SharedStudy& study) {
  Null null = sum_null(study, study->tagged("gain null"), flips_of(*study),
                       [study](Records& records, TestKey key, Range tile) -> Tile {
                         return read_gains(*study, records, key.subject, key.part, tile)
                             .bottomRows(study->cohort_of(key.subject).sampling.blocks.count());
                       });
  for (const TestKey key : keys_of(*study)) {
    const Cohort& cohort = study->cohort_of(key.subject);
    if (!cohort.tests[key.part].tests_gain()) continue;
    null.tests.push_back(
        sum_test(*study, key, study->outline.maps[key.part], cohort.flips.count()));
  }
  return std::make_shared<const MapTests>(study->settings, std::move(null));
}

}  // namespace

std::vector<stats::SignFlips> flips_of(const Study& study) {
  std::vector<stats::SignFlips> flips;
  flips.reserve(study.cohorts.size());
  for (const Cohort& cohort : study.cohorts) flips.push_back(cohort.flips);
  return flips;
}

Null sum_null(const SharedStudy& study, const std::string& name,
              std::vector<stats::SignFlips> flips, Terms terms) {
  return {.name = name,
          .device = study->device,
          .start = [study, flips = std::move(flips), terms = std::move(terms)](Records& records) {
            return [&records, study, terms, signs = CohortSigns(study, flips)](
                       const MapTest& test, Range tile) mutable -> SharedStatistic {
              return std::make_shared<stats::SumStatistic>(
                  *study->device, terms(records, test.key, tile), signs(test.key.subject));
            };
          }};
}

MapTest sum_test(const Study& study, TestKey key, const std::string& map, Index draws) {
  const Cohort& cohort = study.cohort_of(key.subject);
  const auto terms = static_cast<double>(std::max(cohort.items, cohort.sampling.blocks.count()));
  MapTest test = test_of(study, key, map, draws);
  test.cost = {.per_draw = terms + 15, .bytes = 16 * terms * tile_width(*test.shape)};
  return test;
}

Indices tested_subjects(const Study& study, const Cohort& cohort) {
  Indices subjects = study.settings.draws > 0 ? cohort.subjects : Indices();
  if (study.tests_group()) subjects.push_back(study.group());
  return subjects;
}

Tests::Tests(const SharedStudy& study) : gain(gain_tests(study)) {
  Null null{.name = study->tagged("null"),
            .device = study->device,
            .start = [study](Records& records) { return ScoreSource(study, records); },
            .light_inputs = {"unpack", "clean", "average"}};
  for (const TestKey key : keys_of(*study)) {
    MapTest& test = null.tests.emplace_back(score_test(*study, key));
    if (gain->has(key)) test.confirmed_by = {gain, key, "gain_"};
  }
  maps = std::make_shared<const MapTests>(study->settings, std::move(null));
}

}  // namespace gyrus::analysis::mapping
