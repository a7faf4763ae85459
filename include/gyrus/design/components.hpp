#pragma once

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

/// All rows of `values` along the `count` principal axes of its `training` rows, the strongest
/// first. Components beyond the rank of those rows are zero.
Matrix principal_components(const MatrixRef& values, const Indices& training, Index count);

}  // namespace gyrus::design
