#include "subspace.hpp"

#include "gyrus/core/linalg.hpp"

namespace gyrus::stats {

void append_columns(Matrix& to, const MatrixRef& more) {
  to.conservativeResize(more.rows(), to.cols() + more.cols());
  to.rightCols(more.cols()) = more;
}

Matrix without(const Matrix& basis, Matrix x) {
  // Once leaves too much of a column that lies almost within the basis.
  for (int pass = 0; pass < 2; ++pass) x -= basis * (basis.transpose() * x);
  return x;
}

Matrix orthonormal(const Matrix& x) {
  return solve_lower(cholesky(gram(x)), x.transpose()).transpose();
}

Matrix added_axes(const Matrix& basis, const Matrix& x, Index most) {
  if (x.cols() == 0) return x;
  const Eigensystem axes = principal_axes(without(basis, x));
  const double floor = negligible_share * x.squaredNorm() / static_cast<double>(x.cols());
  const Index rank = std::min(most, (axes.values.array() > floor).count());
  // Weak axes come out of a Gram matrix slightly askew.
  return orthonormal(without(basis, axes.vectors.rightCols(rank)));
}

}  // namespace gyrus::stats
