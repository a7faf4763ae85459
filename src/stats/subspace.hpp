#pragma once

#include "gyrus/core/matrix.hpp"
#include "gyrus/stats/blocks.hpp"

// Growing an orthonormal basis, and projecting it out.
namespace gyrus::stats {

/// A part smaller than this share of the variance is rounding, that of float32 files included.
inline constexpr double negligible_share = 1e-11;

void append_columns(Matrix& to, const MatrixRef& more);

/// `x` less its projection on `basis`.
Matrix without(const Matrix& basis, Matrix x);

/// Each column at unit length; one of zeros stays.
Matrix unit_columns(Matrix x);

/// Sums of the columns with normal weights, the same at every call.
Matrix random_mixtures(const Matrix& x, Index count);

/// A quick look: true only if `x` adds more than `rank` axes to `basis`.
bool exceeds_rank(const Matrix& basis, const Matrix& x, Index rank);

/// The same span, for independent columns.
Matrix orthonormal(const Matrix& x);

/// Undoes, block by block, the shrinkage of projecting `basis` out (CR2; Bell and McCaffrey, 2002).
Matrix inflate(const Matrix& x, const Matrix& basis, const Blocks& blocks);

/// Orthonormal axes of what `x` adds to `basis`: the strongest, up to `most`.
Matrix added_axes(const Matrix& basis, const Matrix& x, Index most);

}  // namespace gyrus::stats
