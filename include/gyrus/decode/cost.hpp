#pragma once

#include "gyrus/decode/task.hpp"

namespace gyrus::decode {

/// A rough estimate for Task::decode. Times are in multiply-adds of a large product.
struct Cost {
  double setup = 0;
  double per_draw = 0;
  double bytes = 0;
};

Cost cost_of(const Task& task, const Method& method, Index voxels);

}  // namespace gyrus::decode
