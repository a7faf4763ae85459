#pragma once

#include "gyrus/stats/p_values.hpp"
#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// Some tests of the same kind.
struct Null {
  std::string name;                     ///< of its stage and records
  std::vector<Indices> tests;           ///< per cohort, ascending
  std::vector<stats::SignFlips> flips;  ///< per cohort
  /// A test's terms x voxels, whose sum is its statistic. If this is empty, a test is a map, and
  /// has the score statistic.
  std::function<Tile(engine::Records&, Index subject, Index test, Range tile)> terms;
};

/// With the study's own sign flips, and no tests yet.
Null null_of(const Study& study, const std::string& name);

/// Of each map's score statistic. `study` must outlive these.
Null flip_null(const Study& study);
/// Of the blocks' gains in held-out error, where the other bands are wide.
Null gain_null(const Study& study);

engine::Stage null_stage(const SharedStudy& study, const Null& null);

/// Over all of a subject's voxels and draws. All NaN for a test that the null lacks.
stats::Tally read_tally(const Study& study, engine::Records& records, const Null& null,
                        Index subject, Index test);

/// A map's tests, and the p-values that they give together.
struct Verdict {
  stats::Tally flip;
  std::optional<stats::Tally> gain;
  stats::PValues p;
};

Verdict read_verdict(const Study& study, engine::Records& records, Index subject, Index map);

}  // namespace gyrus::analysis::mapping
