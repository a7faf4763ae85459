#pragma once

#include "map_tests.hpp"
#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// A test's terms x voxels, whose sum is its statistic.
using Terms = std::function<Tile(engine::Records&, TestKey, Range tile)>;

/// Per cohort, the study's own.
std::vector<stats::SignFlips> flips_of(const Study& study);

/// A null with no tests yet, whose draws flip terms that come from the fits. `flips` are per
/// cohort.
Null sum_null(const SharedStudy& study, const std::string& name,
              std::vector<stats::SignFlips> flips, Terms terms);
/// One of its tests.
MapTest sum_test(const Study& study, TestKey key, const std::string& map, Index draws);

/// The subjects of a cohort that get tests, and the group if it does.
Indices tested_subjects(const Study& study, const Cohort& cohort);

/// A study's tests, keyed by subject and variant.
struct Tests {
  explicit Tests(const SharedStudy& study);

  SharedTests gain;   ///< of the blocks' gains in held-out error, where runs are set aside
  SharedTests flip;   ///< of the score statistic
  SharedTests refit;  ///< of r2
  SharedTests maps;   ///< the one of the last two that the config asks for
};

}  // namespace gyrus::analysis::mapping
