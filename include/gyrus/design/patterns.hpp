#pragma once

#include "gyrus/design/responses.hpp"

namespace gyrus::design {

/// How a subject's samples become patterns. It knows no label.
struct PatternRecipe {
  std::vector<Range> runs;
  std::vector<Indices> fixation;  ///< per run, the baseline of percent signal change; or none
  bool standardize = true;
  std::vector<Range> windows;  ///< per pattern, the samples whose kept ones it is the mean of
};

/// As clean_responses, with one row of `patterns` per window. It works in `raw`. A voxel whose
/// baseline is not above zero has no percent change, and cannot be analysed. A window that is
/// censored whole gets its run's mean.
Array make_patterns(RawResponses& raw, const PatternRecipe& recipe, Eigen::Ref<Tile> patterns,
                    const Indices& censored = {});

}  // namespace gyrus::design
