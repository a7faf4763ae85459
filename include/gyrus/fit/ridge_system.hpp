#pragma once

#include <Eigen/Cholesky>

#include "gyrus/ridge/spectrum.hpp"

namespace gyrus::fit {

/// One setting's normal equations in the basis [U, B] of a spectrum:
///   [ diag(1 / kept)   U'B                     ] [ a ]   [ U'y ]
///   [ B'U              B'B + diag(1 / variance) ] [ w ] = [ B'y ]
/// The unknown of a border column with no variance is zero, whatever its right-hand side.
class RidgeSystem {
 public:
  RidgeSystem(const ridge::Spectrum& spectrum, double core_penalty, const Vector& variances);

  [[nodiscard]] Index size() const { return spectrum_.rank() + spectrum_.border(); }
  [[nodiscard]] Index rank() const { return spectrum_.rank(); }
  /// Zero where both indices are below rank() and differ.
  [[nodiscard]] double operator()(Index row, Index column) const;
  /// 1 for a border column in use, else 0.
  [[nodiscard]] const Vector& active() const { return active_; }

  /// The largest residual of any column over its right-hand side, at a unit diagonal.
  [[nodiscard]] double relative_residual(const MatrixRef& right_hand_sides,
                                         const MatrixRef& solutions) const;

  /// Solves by eliminating the diagonal block.
  void apply_inverse(const MatrixRef& right_hand_sides, Eigen::Ref<Matrix> solutions) const;

 private:
  const ridge::Spectrum& spectrum_;
  Vector kept_;
  Vector left_;      ///< 1 - kept, without the cancellation
  Indices spanned_;  ///< border columns that lie within the core's span
  Vector active_;
  Vector border_penalties_;
  Eigen::LDLT<Matrix> schur_;
};

}  // namespace gyrus::fit
