#pragma once

#include "gyrus/compute/buffer.hpp"

// The general linear model of one run, with each voxel's own AR(1) noise.
namespace gyrus::stats {

/// Conditions beside nuisance regressors. Either may hold zero or dependent columns.
class LinearModel {
 public:
  LinearModel(const Matrix& conditions, const Matrix& nuisance);

  /// Orthonormal.
  [[nodiscard]] const Matrix& nuisance() const { return nuisance_; }
  /// What the nuisance leaves of each condition.
  [[nodiscard]] const Matrix& conditions() const { return conditions_; }
  /// Orthonormal: the nuisance, and then the axes that the conditions add.
  [[nodiscard]] Matrix basis() const;
  [[nodiscard]] Index freedom() const { return axes_.rows() - axes_.cols() - nuisance_.cols(); }

  /// Whether the data determine this weighted sum of the conditions' amplitudes.
  [[nodiscard]] bool can_estimate(const Vector& weights) const;
  /// For each column of `weights`, the volumes' weights in its least-squares estimate.
  [[nodiscard]] Matrix estimators(const MatrixRef& weights) const;

 private:
  Matrix nuisance_, conditions_, axes_;
  Vector scales_;         ///< per condition, to unit length
  Eigensystem spectrum_;  ///< of the scaled conditions, without its null space
};

/// Sums of amplitudes x voxels.
struct Estimates {
  Tile effects;
  Tile variances;
};

/// Generalised least squares, given the lag-one autocorrelation of each voxel's ordinary residuals.
class GlmFit {
 public:
  /// `host` is a CPU device. Each column of `weights` is a sum to estimate.
  GlmFit(compute::Device& host, const LinearModel& model, const Matrix& weights, bool whitens);

  /// `responses` is volumes x one strip of voxels.
  [[nodiscard]] Estimates operator()(compute::Block responses) const;

 private:
  compute::Device& host_;
  bool whitens_;
  double freedom_;
  /// In the basis whose products at lag one are diagonal.
  Array lags_;
  Matrix ends_;  ///< that basis at the first and the last volume, as columns
  Matrix sums_;  ///< the estimators in it, as rows
  compute::Buffer to_coefficients_, minus_fit_, to_lagged_;
};

/// The normal deviate with the same tail, within 2e-4 for t up to 30 and 10 degrees of freedom or
/// more.
double z_of_t(double t, double freedom);

}  // namespace gyrus::stats
