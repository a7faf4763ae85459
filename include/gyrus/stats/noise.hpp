#pragma once

#include "gyrus/stats/autoregression.hpp"
#include "gyrus/stats/blocks.hpp"

namespace gyrus::stats {

/// One subject's noise. Voxels differ in how long theirs stays correlated, so each is whitened as
/// one of a few kinds: 0 is the typical one, and the others lie in even steps to either side.
class SubjectNoise {
 public:
  /// White, and the same in every voxel.
  explicit SubjectNoise(Matrix basis) : basis_(std::move(basis)) {}
  /// From the residuals of `probes`, samples x some voxels, beyond the orthonormal `basis`. Drift
  /// joins that basis, unless it would take all of the `tested` columns with it.
  SubjectNoise(const Matrix& basis, const Matrix& tested, const Matrix& probes,
               const Sampling& sampling);

  static constexpr int farthest_kind = 3;

  /// The given one, followed by the drift.
  [[nodiscard]] const Matrix& basis() const { return basis_; }
  [[nodiscard]] Autoregression process(int kind) const;
  /// Per sample: below 1 where most voxels are far noisier than usual. Empty for white noise.
  [[nodiscard]] const Vector& weights() const { return weights_; }
  /// Of each column of the residuals from a fit that was whitened as kind 0.
  [[nodiscard]] std::vector<int> kinds_of(const Tile& residuals) const;

 private:
  Matrix basis_;
  Autoregression typical_;
  Vector weights_;
  // In Fisher's z of the correlation of neighbouring samples.
  double typical_memory_ = 0;
  double kind_step_ = 0;
};

}  // namespace gyrus::stats
