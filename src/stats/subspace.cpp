#include "subspace.hpp"

#include "gyrus/core/linalg.hpp"
#include "gyrus/core/random.hpp"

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

Matrix unit_columns(Matrix x) {
  for (auto column : x.colwise()) column.normalize();
  return x;
}

Matrix random_mixtures(const Matrix& x, Index count) {
  RandomStream random(0, "mixtures");
  Matrix weights(x.cols(), count);
  for (double& weight : weights.reshaped()) weight = random.normal();
  return x * weights;
}

bool exceeds_rank(const Matrix& basis, const Matrix& x, Index rank) {
  const Matrix some = x.leftCols(std::min(x.cols(), rank + 1));
  const double floor = negligible_share * x.squaredNorm() / static_cast<double>(x.cols());
  return (eigenvalues(gram(without(basis, some))).array() > floor).count() > rank;
}

Matrix orthonormal(const Matrix& x) {
  return solve_lower(cholesky(gram(x)), x.transpose()).transpose();
}

Matrix inflate(const Matrix& x, const Matrix& basis, const Blocks& blocks) {
  Matrix inflated(x.rows(), x.cols());
  for (Index block = 0; block < blocks.count(); ++block) {
    const Indices rows = blocks.rows_of(block);
    const Eigensystem leverage = principal_axes(basis(rows, Eigen::all));
    const Vector gain = (1 - leverage.values.array()).max(1e-6).rsqrt() - 1;
    Matrix part = x(rows, Eigen::all);
    part += leverage.vectors * (gain.asDiagonal() * (leverage.vectors.transpose() * part));
    inflated(rows, Eigen::all) = part;
  }
  return inflated;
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
