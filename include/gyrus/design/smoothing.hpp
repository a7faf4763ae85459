#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gyrus/core/matrix.hpp"

// Gaussian blurs of a map's values. `sigma` and positions are in the same unit. Nothing outside
// the values counts, so a caller divides by the blur of ones to get weighted means.
namespace gyrus::design {

class GridBlur {
 public:
  /// `cells` are the values' places in a grid whose first axis is fastest.
  GridBlur(const std::array<Index, 3>& shape, const std::array<double, 3>& steps,
           const Indices& cells, double sigma);

  Array operator()(const Array& values);

 private:
  std::array<Array, 3> kernels_;  ///< from the centre outwards
  std::array<Index, 3> strides_{};
  Indices places_;  ///< in the values' bounding box, padded by the kernels' reach
  Array box_, blurred_;
};

/// By the distance along a surface, so that nothing crosses a sulcus. Each value weighs as much as
/// the area around its vertex.
class MeshBlur {
 public:
  using Points = std::span<const std::array<double, 3>>;
  using Triangles = std::span<const std::array<std::int32_t, 3>>;

  MeshBlur(Points points, Triangles triangles, const Indices& vertices, double sigma);

  /// About how many weights each vertex gets.
  static double weights_per_vertex(Points points, Triangles triangles, double sigma);

  Array operator()(const Array& values) const;

 private:
  struct Weight {
    std::int32_t value;
    float weight;
  };

  std::vector<std::vector<Weight>> weights_;  ///< per value
};

}  // namespace gyrus::design
