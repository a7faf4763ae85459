#include "gyrus/design/smoothing.hpp"

#include <Eigen/Geometry>
#include <map>
#include <numbers>
#include <optional>
#include <queue>

namespace gyrus::design {
namespace {

/// In standard deviations. SciPy and nilearn cut a grid's kernel here too.
constexpr double grid_reach = 4;
constexpr double mesh_reach = 3.5;

using Point = Eigen::Vector3d;

struct Step {
  std::int32_t to;
  double length;
};

Point point_of(MeshBlur::Points points, Index vertex) {
  return Point::Map(points[vertex].data());
}

/// A third of each of its triangles.
Array vertex_areas(MeshBlur::Points points, MeshBlur::Triangles triangles) {
  Array areas = Array::Zero(std::ssize(points));
  for (const auto& corners : triangles) {
    const Point first = point_of(points, corners[0]);
    const double area =
        (point_of(points, corners[1]) - first).cross(point_of(points, corners[2]) - first).norm() /
        2;
    for (const std::int32_t corner : corners) areas[corner] += area / 3;
  }
  return areas;
}

/// From `near` to `far` across the edge from `a` to `b`, with their two triangles laid flat. Empty
/// if the straight line misses that edge.
std::optional<double> across(const Point& a, const Point& b, const Point& near, const Point& far) {
  const double edge = (b - a).norm();
  const Point along = (b - a) / edge;
  const double near_x = (near - a).dot(along);
  const double far_x = (far - a).dot(along);
  const double near_y = (near - a).cross(along).norm();
  const double height = near_y + (far - a).cross(along).norm();
  const double crossing = near_x + (far_x - near_x) * near_y / height;
  if (crossing > 0 && crossing < edge) return std::hypot(far_x - near_x, height);
  return std::nullopt;
}

/// Paths along edges alone zigzag, and would be up to 15% too long.
std::vector<std::vector<Step>> steps_of(MeshBlur::Points points, MeshBlur::Triangles triangles) {
  std::vector<std::vector<Step>> steps(points.size());
  const auto join = [&](std::int32_t one, std::int32_t other, double length) {
    steps[one].push_back({other, length});
    steps[other].push_back({one, length});
  };
  std::map<std::pair<std::int32_t, std::int32_t>, std::int32_t> facing;
  for (const auto& corners : triangles) {
    for (int i = 0; i < 3; ++i) {
      const auto [a, b] = std::minmax(corners[(i + 1) % 3], corners[(i + 2) % 3]);
      const auto [other, is_new] = facing.try_emplace({a, b}, corners[i]);
      if (is_new) {
        join(a, b, (point_of(points, a) - point_of(points, b)).norm());
      } else if (const auto length =
                     across(point_of(points, a), point_of(points, b), point_of(points, corners[i]),
                            point_of(points, other->second))) {
        join(corners[i], other->second, *length);
      }
    }
  }
  return steps;
}

/// Dijkstra's search, which lists the vertices within `reach`. `distances` is infinite before, and
/// holds theirs after.
Indices search(const std::vector<std::vector<Step>>& steps, Index from, double reach,
               Array& distances) {
  using Visit = std::pair<double, Index>;
  std::priority_queue<Visit, std::vector<Visit>, std::greater<>> open;
  Indices reached;
  distances[from] = 0;
  for (open.emplace(0, from); !open.empty();) {
    const auto [distance, vertex] = open.top();
    open.pop();
    if (distance > distances[vertex]) continue;
    reached.push_back(vertex);
    for (const Step step : steps[vertex]) {
      const double further = distance + step.length;
      if (further > reach || further >= distances[step.to]) continue;
      distances[step.to] = further;
      open.emplace(further, step.to);
    }
  }
  return reached;
}

}  // namespace

GridBlur::GridBlur(const std::array<Index, 3>& shape, const std::array<double, 3>& steps,
                   const Indices& cells, double sigma)
    : places_(cells.size()) {
  Index grid_stride = 1;
  Index size = 1;
  for (std::size_t axis = 0; axis < 3; grid_stride *= shape[axis++]) {
    const auto place = [&](Index cell) { return cell / grid_stride % shape[axis]; };
    const auto [first, last] = std::ranges::minmax(cells, {}, place);
    const Index span = place(last) - place(first);
    const double width = sigma / steps[axis];
    const auto radius =
        static_cast<Index>(std::min(grid_reach * width + 0.5, static_cast<double>(span)));
    kernels_[axis] =
        (-0.5 * (Array::LinSpaced(radius + 1, 0, static_cast<double>(radius)) / width).square())
            .exp();
    strides_[axis] = size;
    for (std::size_t i = 0; i < cells.size(); ++i)
      places_[i] += (place(cells[i]) - place(first)) * size;
    // One margin serves the end of a line and the start of the next.
    size *= span + 1 + (axis < 2 ? radius : 0);
  }
  box_.resize(size);
}

Array GridBlur::operator()(const Array& values) {
  constexpr Index cached_values = 2048;
  box_.setZero();
  box_(places_) = values;
  blurred_.resize(box_.size());
  const Range whole{0, box_.size()};
  // The last axis first, while the margins of the others are still zero.
  for (const std::size_t axis : {2, 1, 0}) {
    const Index radius = kernels_[axis].size() - 1;
    for (const Range part : split_by_length(whole, cached_values)) {
      blurred_.segment(part.begin, part.size()).setZero();
      for (Index tap = -radius; tap <= radius; ++tap) {
        const Index shift = tap * strides_[axis];
        const Range to = part.overlap(whole.shifted(-shift));
        if (to.empty()) continue;
        blurred_.segment(to.begin, to.size()) +=
            kernels_[axis][std::abs(tap)] * box_.segment(to.begin + shift, to.size());
      }
    }
    box_.swap(blurred_);
  }
  return box_(places_);
}

MeshBlur::MeshBlur(Points points, Triangles triangles, const Indices& vertices, double sigma) {
  const auto steps = steps_of(points, triangles);
  // A vertex in no triangle still keeps its own value.
  const Array areas = vertex_areas(points, triangles).max(1e-12);
  std::vector<std::int32_t> value_of(points.size(), -1);
  for (std::size_t i = 0; i < vertices.size(); ++i)
    value_of[vertices[i]] = static_cast<std::int32_t>(i);
  Array distances = Array::Constant(areas.size(), INFINITY);
  for (const Index vertex : vertices) {
    const Indices near = search(steps, vertex, mesh_reach * sigma, distances);
    std::vector<Weight>& own = weights_.emplace_back();
    own.reserve(near.size());
    for (const Index other : near) {
      const double weight = areas[other] * std::exp(-0.5 * std::pow(distances[other] / sigma, 2));
      if (value_of[other] >= 0) own.push_back({value_of[other], static_cast<float>(weight)});
      distances[other] = INFINITY;
    }
  }
}

double MeshBlur::weights_per_vertex(Points points, Triangles triangles, double sigma) {
  const double disc = std::numbers::pi * std::pow(mesh_reach * sigma, 2);
  return std::min(1 + disc / vertex_areas(points, triangles).mean(),
                  static_cast<double>(points.size()));
}

Array MeshBlur::operator()(const Array& values) const {
  Array blurred = Array::Zero(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    for (const Weight each : weights_[i]) blurred[i] += each.weight * values[each.value];
  }
  return blurred;
}

}  // namespace gyrus::design
