#pragma once

#include <array>

#include "gyrus/core/matrix.hpp"

namespace gyrus::decode {

/// The neighbourhoods of a searchlight.
class Spheres {
 public:
  /// `cells` are the mask's ascending cells of a grid, first axis fastest, and must outlive this.
  /// The columns of `axes` are the steps between cells, in the units of `radius`.
  Spheres(std::array<Index, 3> shape, const Eigen::Matrix3d& axes, const Indices& cells,
          double radius);

  /// The voxels of the mask within the radius of this one, ascending.
  [[nodiscard]] Indices around(Index voxel) const;
  /// Of a sphere that lies wholly in the mask.
  [[nodiscard]] Index size() const { return std::ssize(steps_); }

 private:
  using Step = Eigen::Array<Index, 3, 1>;

  Step shape_;
  const Indices& cells_;
  std::vector<Step> steps_;
};

}  // namespace gyrus::decode
