#pragma once

#include <cstdint>

#include "gyrus/stats/contrast.hpp"

namespace gyrus::stats {

/// Remakes tested columns so that they mean nothing: the part that the others explain stays, and
/// the remainder is rearranged. A time series is first whitened by its own AR(2), without which
/// the two parts are not independent, and the draws would be less smooth than the original.
class Remainder {
 public:
  /// `features` and `contrast` must outlive it. `removed` is what cleaning took out.
  Remainder(const design::Features& features, Indices tested, const Contrast& contrast,
            const Matrix& removed);

  /// With one sign per block.
  [[nodiscard]] design::Features flipped(const Eigen::RowVectorXf& signs) const;
  /// A time series is cut into pieces, which trade places and may be reversed. So do the blocks of
  /// trials, unreversed.
  [[nodiscard]] design::Features moved(std::uint64_t seed, Index number) const;

 private:
  [[nodiscard]] design::Features with(const Matrix& remainder) const;

  const design::Features& features_;
  const Sampling& sampling_;
  Indices tested_;
  // Whitened, and in the blocks' order.
  Matrix others_;
  Matrix remainder_;
  Matrix inflated_;
  Whitener whitener_;
};

}  // namespace gyrus::stats
