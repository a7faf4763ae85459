#pragma once

#include "gyrus/stats/glm_flips.hpp"

namespace gyrus::stats {

/// Flips treat a contrast's terms as independent, but fitting shrinks them, and a voxel with more
/// memory than the whitening removes ties them together. This works out by how much, exactly, for
/// AR(1) noise of a range of strengths that has been whitened as if it had its run's typical one.
class FlipBias {
 public:
  /// `white` must outlive it. `typical` holds each run's autocorrelation at lag one.
  FlipBias(const RunModels& white, std::vector<double> typical);

  /// The fitted model is each run's nuisance, and all of the orthonormal `shared` but its `axis`.
  [[nodiscard]] std::vector<ContrastTerms::Expected> tabulate(const Vector& estimator,
                                                              const std::vector<Range>& blocks,
                                                              const Matrix& shared,
                                                              const Vector& axis) const;

 private:
  [[nodiscard]] Matrix without_nuisance(Matrix x) const;

  const RunModels& white_;
  std::vector<double> typical_;
  /// Per strength: the expected sums of squares and of products at lag one, after the nuisance.
  std::vector<Eigen::Array2d> left_;
};

}  // namespace gyrus::stats
