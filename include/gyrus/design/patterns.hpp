#pragma once

#include <optional>

#include "gyrus/design/responses.hpp"

namespace gyrus::design {

/// Volumes x components: orthonormal, and orthogonal to a constant. They span the polynomials up
/// to `order` and, as SPM's high-pass filter does, the cosines with a period of `cutoff` volumes
/// or more.
Matrix drift_basis(Index volumes, Index order, std::optional<double> cutoff);

/// How many components that has at most.
Index drift_count(Index volumes, Index order, std::optional<double> cutoff);

/// How a subject's samples become patterns. It knows no label.
struct PatternRecipe {
  std::vector<Range> runs;
  std::vector<Matrix> drifts;     ///< per run, or none
  std::vector<Indices> fixation;  ///< per run, the baseline of percent signal change; or none
  bool standardize = true;
  std::vector<Range> windows;  ///< per pattern, the samples that it is the mean of
};

/// As clean_responses, with one row of `patterns` per window. It works in `raw`. A voxel whose
/// baseline is not above zero has no percent change, and cannot be analysed.
Array make_patterns(RawResponses& raw, const PatternRecipe& recipe, Eigen::Ref<Tile> patterns);

}  // namespace gyrus::design
