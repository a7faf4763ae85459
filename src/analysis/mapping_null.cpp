#include "mapping_null.hpp"

#include <algorithm>
#include <utility>

#include "cleaning.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "gyrus/stats/sparse_statistic.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "mapping_refit.hpp"
#include "mapping_scores.hpp"
#include "mapping_variants.hpp"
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
      : study_(*study), records_(records), signs_(study, flips_of(*study)) {}

  SharedStatistic operator()(const MapTest& test, Range tile) {
    const Index subject = test.key.subject;
    const Cohort& cohort = study_.cohort_of(subject);
    const auto& scores = scores_(test.key, [&] {
      const stats::Contrast& contrast = contrast_of(test);
      const Matrix probes =
          cohort.sampling.tr ? read_probes(records_, subject, *test.shape) : Matrix();
      return std::make_shared<stats::ScoreStatistic>(
          *study_.device, contrast, contrast.noise_of(probes, study_.removed_from(subject)),
          signs_(subject));
    });
    Tile responses = read_responses(records_, subject, tile, cohort.samples());
    const Index width = responses.cols();
    const Indices voxels = analysed_voxels(read_offsets(records_, subject, tile));
    if (2 * std::ssize(voxels) > tile.size()) {
      scores->load(responses);
      return scores;
    }
    scores->load(packed(std::move(responses), voxels));
    return std::make_shared<stats::SparseStatistic>(*study_.device, scores, voxels, width);
  }

 private:
  const stats::Contrast& contrast_of(const MapTest& test) {
    const Cohort& cohort = study_.cohort_of(test.key.subject);
    return contrast_({test.is_group ? nullptr : &cohort, test.key.part}, [&] {
      design::Features features = features_of(study_, cohort, test.key.part);
      // Or what only some subjects lost of the others' signal would be credited to the tested.
      if (test.is_group)
        features.values = as_cleaned(study_.members_of(test.key.subject), features.values);
      return stats::Contrast(features, cohort.tests[study_.map_of(test.key.part)].columns,
                             cohort.sampling);
    });
  }

  const Study& study_;
  Records& records_;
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
  // The kinds of noise that a subject usually has, and the most.
  const double kinds = cohort.sampling.tr ? 3 : 1;
  const double most_kinds = cohort.sampling.tr ? 2 * stats::SubjectNoise::farthest_kind + 1 : 1;
  const double wide = test.beside_wide ? samples : 0;
  return {.setup = 1e8 + samples * 1e6 + 2e4 * others * others + 30 * wide * wide * wide +
                   kinds * (15 * samples * (others * (others + 200) + width * (width + others)) +
                            22 * width * width * width),
          .per_voxel =
              samples * (250 + 3 * others + 3 * width) + 3 * per_draw * std::min(width, blocks),
          .per_draw = per_draw,
          .bytes = tile_bytes(shape) + 4 * per_draw * (tile_width(shape) + 1000) +
                   5 * cohort.feature_bytes() + 32 * wide * wide +
                   8 * samples * (1600 + (6 + most_kinds) * others + (8 + most_kinds) * width) +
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

const Test& design_of(const Study& study, TestKey key) {
  return study.cohort_of(key.subject).tests[study.map_of(key.part)];
}

MapTest map_test(const Study& study, TestKey key) {
  MapTest test = test_of(study, key, study.outline.maps[study.map_of(key.part)],
                         study.cohort_of(key.subject).flips.count());
  test.exhaustive = study.cohort_of(key.subject).flips.exhaustive();
  test.possible = design_of(study, key).possible();
  return test;
}

/// Those of one variant and cohort are neighbours, as they share its contrast.
std::vector<TestKey> keys_of(const Study& study) {
  std::vector<TestKey> keys;
  for (const Cohort& cohort : study.cohorts) {
    for (const Index variant : indices_in(study.variants())) {
      for (const Index subject : tested_subjects(study, cohort)) keys.push_back({subject, variant});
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
    if (!study->tests_gains() || !design_of(*study, key).possible()) continue;
    null.tests.push_back(sum_test(*study, key, study->outline.maps[key.part],
                                  study->cohort_of(key.subject).flips.count()));
  }
  return std::make_shared<const MapTests>(study->settings, std::move(null));
}

SharedTests flip_tests(const SharedStudy& study, const SharedTests& gain) {
  Null null{.name = study->tagged("null"),
            .device = study->device,
            .start = [study](Records& records) { return ScoreSource(study, records); },
            .light_inputs = {"unpack", "clean", "average"}};
  for (const TestKey key : keys_of(*study)) {
    // Beside wide bands, a column may raise r2 by summarising them. Refits cannot tell.
    if (study->refits() && !design_of(*study, key).beside_wide) continue;
    MapTest& test = null.tests.emplace_back(map_test(*study, key));
    test.cost = score_cost(study->cohort_of(key.subject), design_of(*study, key), *test.shape);
    if (!test.is_group)
      test.strands = [shape = test.shape](Range tile) { return shape->strand_of(tile); };
    if (gain->has(key)) test.confirmed_by = {gain, key, "gain_"};
  }
  return std::make_shared<const MapTests>(study->settings, std::move(null));
}

SharedTests refit_tests(const SharedStudy& study, const SharedTests& flip) {
  Null null{.name = study->tagged("refit null"), .device = study->device};
  null.start = [study](Records& records) {
    return [&records, study](const MapTest& test, Range tile) -> SharedStatistic {
      const auto read = [&records, study, key = test.key, tile](Range draws) {
        return read_refits(*study, records, key.subject, key.part, draws, tile);
      };
      return std::make_shared<stats::HostStatistic>(
          *study->device, read(undrawn).row(0).transpose(),
          [read](Range draws, Eigen::Ref<Tile> out) { out = read(draws); });
    };
  };
  for (const TestKey key : study->refits() ? keys_of(*study) : std::vector<TestKey>()) {
    MapTest& test = null.tests.emplace_back(map_test(*study, key));
    test.strands = nullptr;
    const auto subjects = static_cast<double>(test.is_group ? study->group() : 1);
    test.cost = {
        .per_draw = 300 * subjects,
        .bytes = (test.is_group ? 9 : 3) *
                 stats::HostStatistic::bytes(test.shape->tiles.front().size(), test.draws)};
    if (flip->has(key)) test.confirmed_by = {flip, key, "flip_"};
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
  if (study.tests_group() && &cohort == &study.cohort_of(study.group()))
    subjects.push_back(study.group());
  return subjects;
}

Tests::Tests(const SharedStudy& study)
    : gain(gain_tests(study)),
      flip(flip_tests(study, gain)),
      refit(refit_tests(study, flip)),
      maps(study->refits() ? refit : flip) {}

}  // namespace gyrus::analysis::mapping
