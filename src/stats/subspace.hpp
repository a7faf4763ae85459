#pragma once

#include "gyrus/core/matrix.hpp"

// Growing an orthonormal basis, and projecting it out.
namespace gyrus::stats {

/// A part smaller than this share of the variance is rounding, that of float32 files included.
inline constexpr double negligible_share = 1e-11;

void append_columns(Matrix& to, const MatrixRef& more);

/// `x` less its projection on `basis`.
Matrix without(const Matrix& basis, Matrix x);

/// The same span, for independent columns.
Matrix orthonormal(const Matrix& x);

/// Orthonormal axes of what `x` adds to `basis`: the strongest, up to `most`.
Matrix added_axes(const Matrix& basis, const Matrix& x, Index most);

}  // namespace gyrus::stats
