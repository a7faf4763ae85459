#pragma once

#include <string>

#include "gyrus/core/matrix.hpp"

// Dense double-precision algebra on BLAS and LAPACK.
namespace gyrus {

/// Values ascend; vectors are columns.
struct Eigensystem {
  Vector values;
  Matrix vectors;
};

Eigensystem eigensystem(Matrix symmetric);
Vector eigenvalues(Matrix symmetric);
/// Replaces `matrix` with its eigenvectors.
void decompose_in_place(Index size, double* matrix, double* values);

/// How many of these ascending eigenvalues of a Gram matrix stand above its rounding error.
Index numerical_rank(const Vector& eigenvalues);

/// x'x.
Matrix gram(const MatrixRef& x);
/// xx'.
Matrix kernel(const MatrixRef& x);

/// The left singular vectors of `x` above rounding, with the squared singular values.
Eigensystem principal_axes(const MatrixRef& x);

/// The lower Cholesky factor of a positive definite matrix.
Matrix cholesky(Matrix symmetric);
/// lower^-1 x.
Matrix solve_lower(const Matrix& lower, Matrix x);

/// Rows that span all rows of `x` within `tolerance`: x = weights * x(rows).
struct Skeleton {
  Indices rows;
  Matrix weights;
};

Skeleton row_skeleton(const Matrix& x, double tolerance);

/// Ranks supply the parallelism, and BLAS's threads would change the order of its sums.
void use_one_blas_thread();
std::string blas_description();

}  // namespace gyrus
