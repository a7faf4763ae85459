#pragma once

#include "gyrus/compute/buffer.hpp"

namespace gyrus::ridge {

/// Ridge with an intercept, where each voxel takes the penalty with the least leave-one-out error.
/// That error has a closed form, so no sample is actually left out.
class LeaveOneOut {
 public:
  /// `kernel` is xx' for features centred on the first `training` samples; the others are held out.
  /// `alphas` ascend; if there are none, they follow the spectrum. `device` works in the host's
  /// memory.
  LeaveOneOut(compute::Device& device, const Matrix& kernel, Index training,
              std::vector<double> alphas);

  /// Per voxel.
  struct Fit {
    Tile predictions;      ///< held-out samples x voxels
    Eigen::ArrayXf error;  ///< the sum of squared leave-one-out residuals
  };

  /// `responses` begins with the training samples, is centred on them, and is padded.
  [[nodiscard]] Fit fit(const Tile& responses);

  struct Cost {
    double setup, per_voxel;  ///< in multiply-adds of a single-precision product
    double bytes;
  };

  static Cost cost(Index training, Index held_out, Index alphas);

 private:
  compute::Device& device_;
  Eigen::ArrayXf alphas_, eigenvalues_;  ///< over the largest eigenvalue
  /// For a few of the penalties, the triangular factors whose |F y|^2 is the error.
  std::vector<compute::Buffer> factors_;
  compute::Buffer to_errors_;  ///< from those errors to all penalties'
  compute::Buffer to_axes_, to_held_out_;
  compute::Buffer strip_, squares_, errors_, least_, scores_;
};

}  // namespace gyrus::ridge
