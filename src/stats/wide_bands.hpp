#pragma once

#include "gyrus/stats/autoregression.hpp"

namespace gyrus::stats {

/// Other bands that span too many samples to be projected out. Their leading axes are. What the
/// rest drives in a voxel would still leak into the score of a column that they partly explain.
/// So that column is replaced by its ridge residual, less just so much of its ridge fit from each
/// band as makes the expected leak zero. docs/methods.md has the algebra.
class WideBands {
 public:
  /// All have the same rows. `narrow` is orthonormal, and `tested` orthogonal to it.
  WideBands(const std::vector<Matrix>& bands, const Matrix& narrow, const Matrix& tested,
            Index leading, const Whitener& of_tested);

  [[nodiscard]] const Matrix& leading_axes() const { return leading_axes_; }
  /// The tested columns' ridge residuals.
  [[nodiscard]] Matrix residuals() const { return terms_.front().leftCols(tested_); }
  /// Random responses that the bands drive, some for each.
  [[nodiscard]] const Matrix& signals() const { return signals_; }
  /// The columns to test, where a column x scores x'`scored` on those signals.
  [[nodiscard]] Matrix without_leak(const Matrix& scored) const;

 private:
  Index tested_;
  Matrix leading_axes_;
  Matrix signals_;
  /// Of the tested columns and the signals: the ridge residual, and then each band's fit.
  std::vector<Matrix> terms_;
};

}  // namespace gyrus::stats
