#pragma once

#include "gyrus/core/matrix.hpp"

namespace gyrus::semantics {

/// The R2 of least squares with an intercept on the rows that it was fitted to, pooled over voxels.
class InSampleFit {
 public:
  explicit InSampleFit(const Matrix& features);

  /// `products` is YY' for the patterns Y, and feature row i goes with pattern rows[i].
  [[nodiscard]] double r2(const Matrix& products, const Indices& rows) const;
  /// Its mean over all orders of the rows, whatever the patterns: rank / (rows - 1).
  [[nodiscard]] double chance() const;

 private:
  Matrix axes_;  ///< orthonormal, and spanning the centred features
};

}  // namespace gyrus::semantics
