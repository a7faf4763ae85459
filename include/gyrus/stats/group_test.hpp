#pragma once

#include <memory>

#include "gyrus/stats/group_model.hpp"
#include "gyrus/stats/p_values.hpp"
#include "gyrus/stats/scale.hpp"
#include "gyrus/stats/sign_flips.hpp"

// Tests between subjects. Maps are subjects x voxels, and not finite where a subject lacks a voxel.
namespace gyrus::stats {

/// Per voxel. The first two are NaN where it cannot be tested.
struct GroupEstimate {
  Eigen::ArrayXf effect;
  Eigen::ArrayXf t;
  Eigen::ArrayXf subjects;  ///< that have it
};

/// A mean is tested by flipping the subjects' signs. Anything else must pass two nulls of one t.
/// Permuting residuals (Freedman and Lane) suits errors of any one shape, but fails under unequal
/// variances. Flipping them suits any variances, but fails under skew.
class GroupTest {
 public:
  enum class Draws { flips, permutations };

  /// The model has no fault.
  GroupTest(GroupModel model, bool two_sided, std::uint64_t seed, Index wanted);

  [[nodiscard]] const GroupModel& model() const { return model_; }
  /// Zero for a null that the test does not have.
  [[nodiscard]] Index count(Draws kind) const;
  [[nodiscard]] bool exhaustive(Draws kind) const;
  [[nodiscard]] double least_p() const;
  [[nodiscard]] Scale scale() const;
  /// Products per voxel and draw, each of one term per subject.
  [[nodiscard]] Index products() const;

  [[nodiscard]] GroupEstimate estimate(const Tile& maps) const;
  [[nodiscard]] std::shared_ptr<Statistic> statistic(compute::Device& device, Draws kind,
                                                     const Tile& maps) const;
  /// The whole test at once, on the host, for a few columns such as regions. NaN without draws.
  [[nodiscard]] PValues test(const Tile& figures) const;

 private:
  /// A plain mean, whose t needs no more than a sum.
  [[nodiscard]] bool is_sum() const { return model_.nuisance.cols() == 0; }

  GroupModel model_;
  GroupFit whole_;
  bool two_sided_;
  Index flipped_;  ///< the families, after any dummy
  SignFlips flips_;
  std::optional<Shuffles> shuffles_;  ///< of the model's distinct rows
};

}  // namespace gyrus::stats
