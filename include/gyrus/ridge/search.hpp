#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "gyrus/compute/device.hpp"
#include "gyrus/ridge/fold.hpp"

namespace gyrus::ridge {

/// The best setting so far of one model for one voxel.
struct Choice {
  float loss = std::numeric_limits<float>::infinity();
  std::int32_t setting = 0;

  auto operator<=>(const Choice&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// Scores a batch's settings on the inner splits of one outer fold. Making it is the design's
/// share of the work; it then serves any number of voxels and subjects.
class Search {
 public:
  Search(compute::Device& device, const Fold& fold, const Batch& batch);
  ~Search();

  /// Per setting of the batch (slot x alphas + place) and voxel: the sum over inner splits of the
  /// mean squared error, less that of the training mean. Valid until the next call.
  compute::Block losses(compute::Block responses);

  /// Models x the columns of `responses`, row by row: the best setting in the batch.
  /// `meanwhile` is called while a device that works on its own is still busy.
  std::vector<Choice> best(
      compute::Block responses, Index models, const std::function<void()>& meanwhile = [] {});
  /// Each setting's loss summed over the voxels, in the rows of losses().
  Vector summed_losses(compute::Block responses);

  /// Per voxel.
  [[nodiscard]] double multiply_adds() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gyrus::ridge
