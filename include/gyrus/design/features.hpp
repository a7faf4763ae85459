#pragma once

#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

/// The feature spaces side by side: samples x columns.
struct Features {
  Matrix values;
  std::vector<Range> bands;
};

/// Column c at delay d becomes column c * delays + d. Past a run's edge the value is zero.
Matrix with_delays(const MatrixRef& values, const Indices& delays, const std::vector<Range>& runs);

/// Centres all rows, and with `unit_variance` scales them, by the statistics of `rows`.
/// A column that is constant there becomes zero.
Matrix centred_by_rows(const MatrixRef& values, const Indices& rows, bool unit_variance);

}  // namespace gyrus::design
