#include "gyrus/decode/spheres.hpp"

#include <Eigen/LU>

namespace gyrus::decode {

Spheres::Spheres(std::array<Index, 3> shape, const Eigen::Matrix3d& axes, const Indices& cells,
                 double radius)
    : shape_(shape[0], shape[1], shape[2]), cells_(cells) {
  // Headers hold single precision, and a voxel at just the radius belongs inside.
  const double reach = radius * (1 + 1e-5);
  const Eigen::Array3d extents = reach * axes.inverse().rowwise().norm();
  const Eigen::Array3d edges = (shape_ - 1).cast<double>();
  const Step most = (extents < edges).select(extents, edges).cast<Index>();
  for (Index z = -most[2]; z <= most[2]; ++z) {
    for (Index y = -most[1]; y <= most[1]; ++y) {
      for (Index x = -most[0]; x <= most[0]; ++x) {
        const Step step(x, y, z);
        if ((axes * step.cast<double>().matrix()).norm() <= reach) steps_.push_back(step);
      }
    }
  }
}

Indices Spheres::around(Index voxel) const {
  const Step strides(1, shape_[0], shape_[0] * shape_[1]);
  const Index cell = cells_[voxel];
  const Step centre(cell % shape_[0], cell / strides[1] % shape_[1], cell / strides[2]);
  Indices voxels;
  voxels.reserve(steps_.size());
  auto found = cells_.begin();
  Index previous = 0;
  for (const Step& step : steps_) {
    const Step place = centre + step;
    if ((place < 0 || place >= shape_).any()) continue;
    const Index wanted = (place * strides).sum();
    // Cells ascend, so it lies no further from the one before than their difference.
    found =
        std::lower_bound(found, found + std::min(wanted - previous, cells_.end() - found), wanted);
    previous = wanted;
    if (found != cells_.end() && *found == wanted) voxels.push_back(found - cells_.begin());
  }
  return voxels;
}

}  // namespace gyrus::decode
