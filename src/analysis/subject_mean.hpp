#pragma once

#include <functional>

#include "gyrus/core/matrix.hpp"

namespace gyrus::analysis {

/// Each voxel's mean over the subjects that have it, in their order.
inline Eigen::ArrayXf mean_over_subjects(Index subjects,
                                         const std::function<Eigen::ArrayXf(Index)>& map_of) {
  Array sum;
  Array count;
  for (Index subject = 0; subject < subjects; ++subject) {
    const Eigen::ArrayXf values = map_of(subject);
    if (subject == 0) sum = count = Array::Zero(values.size());
    sum += values.isNaN().select(0, values).cast<double>();
    count += (!values.isNaN()).cast<double>();
  }
  return (sum / count).cast<float>();
}

}  // namespace gyrus::analysis
