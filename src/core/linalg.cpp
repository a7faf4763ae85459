#include "gyrus/core/linalg.hpp"

#include <lapacke.h>

#include <cmath>
#include <vector>

#include "gyrus/core/error.hpp"

// OpenBLAS's own header redeclares the BLAS functions that Eigen declares.
extern "C" void openblas_set_num_threads(int threads);
extern "C" char* openblas_get_config();

namespace gyrus {
namespace {

lapack_int narrow(Index size) {
  return static_cast<lapack_int>(size);
}

/// LAPACK wants a positive leading dimension even for an empty matrix.
lapack_int leading(const Matrix& x) {
  return narrow(std::max<Index>(1, x.rows()));
}

void decompose(char job, Index size, double* matrix, double* values) {
  if (size == 0) return;
  const lapack_int info =
      LAPACKE_dsyevd(LAPACK_COL_MAJOR, job, 'L', narrow(size), matrix, narrow(size), values);
  ensure(info == 0, "the eigendecomposition converges");
}

Matrix mirrored(Matrix lower) {
  lower.triangularView<Eigen::StrictlyUpper>() = lower.transpose();
  return lower;
}

template <typename Factor>
Matrix outer_product(const Factor& x) {
  Matrix product = Matrix::Zero(x.rows(), x.rows());
  if (x.size() > 0) product.selfadjointView<Eigen::Lower>().rankUpdate(x);
  return mirrored(std::move(product));
}

}  // namespace

void decompose_in_place(Index size, double* matrix, double* values) {
  decompose('V', size, matrix, values);
}

Eigensystem eigensystem(Matrix symmetric) {
  Vector values(symmetric.rows());
  decompose_in_place(values.size(), symmetric.data(), values.data());
  return {std::move(values), std::move(symmetric)};
}

Vector eigenvalues(Matrix symmetric) {
  Vector values(symmetric.rows());
  decompose('N', values.size(), symmetric.data(), values.data());
  return values;
}

Index numerical_rank(const Vector& eigenvalues) {
  if (eigenvalues.size() == 0) return 0;
  return (eigenvalues.array() > std::max(0.0, 1e-13 * eigenvalues.maxCoeff())).count();
}

Matrix gram(const MatrixRef& x) {
  return outer_product(x.transpose());
}

Matrix kernel(const MatrixRef& x) {
  return outer_product(x);
}

Eigensystem principal_axes(const MatrixRef& x) {
  const bool tall = x.cols() < x.rows();
  const Eigensystem all = eigensystem(tall ? gram(x) : kernel(x));
  const Index rank = numerical_rank(all.values);
  Eigensystem axes{all.values.tail(rank), all.vectors.rightCols(rank)};
  if (tall) axes.vectors = x * (axes.vectors * axes.values.cwiseSqrt().cwiseInverse().asDiagonal());
  return axes;
}

Matrix cholesky(Matrix symmetric) {
  const lapack_int info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', narrow(symmetric.rows()),
                                              symmetric.data(), leading(symmetric));
  ensure(info == 0, "a factored matrix is positive definite");
  symmetric.triangularView<Eigen::StrictlyUpper>().setZero();
  return symmetric;
}

Matrix solve_lower(const Matrix& lower, Matrix x) {
  if (x.size() > 0) lower.triangularView<Eigen::Lower>().solveInPlace(x);
  return x;
}

Skeleton row_skeleton(const Matrix& x, double tolerance) {
  Matrix r = x.transpose();
  std::vector<lapack_int> pivots(r.cols(), 0);
  Vector reflectors(std::min(r.rows(), r.cols()));
  const lapack_int info = LAPACKE_dgeqp3(LAPACK_COL_MAJOR, narrow(r.rows()), narrow(r.cols()),
                                         r.data(), leading(r), pivots.data(), reflectors.data());
  ensure(info == 0, "the pivoted QR succeeds");
  const Index rank = (r.diagonal().array().abs() > tolerance).count();
  const Matrix upper = r.topRows(rank).triangularView<Eigen::Upper>();
  const Matrix weights = upper.leftCols(rank).triangularView<Eigen::Upper>().solve(upper);

  Skeleton skeleton{{}, Matrix(x.rows(), rank)};
  for (Index i = 0; i < x.rows(); ++i) {
    if (i < rank) skeleton.rows.push_back(pivots[i] - 1);
    skeleton.weights.row(pivots[i] - 1) = weights.col(i).transpose();
  }
  return skeleton;
}

void use_one_blas_thread() {
  openblas_set_num_threads(1);
}

std::string blas_description() {
  return openblas_get_config();
}

}  // namespace gyrus
