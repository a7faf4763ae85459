#pragma once

#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::stats {

/// Per column, the share of its variance that repeats of a stimulus have in common, from 0 to 1.
/// `repeats` lists each stimulus's rows; other rows are left out. NaN for a constant column.
Eigen::ArrayXf repeatable_variance(const Tile& values, const std::vector<Indices>& repeats);

}  // namespace gyrus::stats
