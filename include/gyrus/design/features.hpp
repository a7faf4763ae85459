#pragma once

#include <functional>
#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

/// Columns that are themselves fitted to features, as principal components are.
struct LearnedColumns {
  Range columns;
  std::function<Matrix(const Indices& training)> make;  ///< all samples x those columns
};

/// The feature spaces side by side: samples x columns.
struct Features {
  Matrix values;
  std::vector<Range> bands;
  std::vector<LearnedColumns> learned;  ///< `values` has them as all rows give them
};

/// Column c at delay d becomes column c * delays + d. Past a run's edge the value is zero.
Matrix with_delays(const MatrixRef& values, const Indices& delays, const std::vector<Range>& runs);

/// Centres all rows, and with `unit_variance` scales them, by the statistics of `rows`.
/// A column that is constant there becomes zero.
Matrix centred_by_rows(const MatrixRef& values, const Indices& rows, bool unit_variance);

/// Likewise, once the learned columns have been made anew from those rows.
Matrix centred_by_rows(const Features& features, const Indices& rows, bool unit_variance);

}  // namespace gyrus::design
