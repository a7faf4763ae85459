#pragma once

#include "gyrus/fit/final_fit.hpp"

namespace gyrus::fit {

/// A tile's held-out responses, less each voxel's training mean.
class HeldOutResponses {
 public:
  HeldOutResponses(const Tile& responses, const design::Split& split);

  [[nodiscard]] auto of(Index voxel) const { return values_.col(voxel); }
  /// Fills in the scores, the part errors and the predictions of one voxel.
  void measure(Index voxel, const Eigen::Ref<const Vector>& prediction, const Extras& extras,
               const Measures& rows, Eigen::Ref<Eigen::VectorXf> out) const;

 private:
  Matrix values_;
  RowVector training_means_;
};

/// basis' y over the given rows, for the given voxels.
Matrix project(const Matrix& basis, const Tile& responses, const Indices& rows,
               const Indices& voxels);

}  // namespace gyrus::fit
