#include "gyrus/io/neighbours.hpp"

#include <cstdlib>

namespace gyrus::io {
namespace {

using Cell = std::array<Index, 3>;

Cell cell_of(const Space& space, Index node) {
  const Index number = space.voxels[node];
  return {number % space.shape[0], number / space.shape[0] % space.shape[1],
          number / space.shape[0] / space.shape[1]};
}

/// In a grid with these sides, from a cell to those that touch it.
Indices steps_within(const Cell& sides, Index connectivity) {
  const Index most_axes = 1 + Index{connectivity > 6} + Index{connectivity > 18};
  Indices steps;
  for (Index i = 0; i < 27; ++i) {
    const Cell by{i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1};
    const Index axes = std::abs(by[0]) + std::abs(by[1]) + std::abs(by[2]);
    if (axes > 0 && axes <= most_axes)
      steps.push_back(by[0] + sides[0] * (by[1] + sides[1] * by[2]));
  }
  return steps;
}

}  // namespace

Graph neighbours_of(const Space& space, Index connectivity) {
  // With an empty border, no step leaves the grid.
  const Cell sides{space.shape[0] + 2, space.shape[1] + 2, space.shape[2] + 2};
  const auto place_of = [&](Index node) {
    const Cell cell = cell_of(space, node);
    return cell[0] + 1 + sides[0] * (cell[1] + 1 + sides[1] * (cell[2] + 1));
  };
  const auto count = static_cast<std::int32_t>(space.voxels.size());
  std::vector<std::int32_t> nodes(sides[0] * sides[1] * sides[2], -1);
  for (std::int32_t node = 0; node < count; ++node) nodes[place_of(node)] = node;

  const Indices steps = steps_within(sides, connectivity);
  Graph graph;
  graph.neighbours.reserve(space.voxels.size() * steps.size());
  for (Index node = 0; node < count; ++node) {
    const Index place = place_of(node);
    for (const Index step : steps) {
      if (nodes[place + step] >= 0) graph.neighbours.push_back(nodes[place + step]);
    }
    graph.close_node();
  }
  return graph;
}

std::array<double, 3> position_of(const Space& space, Index node) {
  const Cell cell = cell_of(space, node);
  std::array<double, 3> position{};
  for (std::size_t row = 0; row < 3; ++row) {
    position[row] = space.affine[4 * row + 3];
    for (std::size_t axis = 0; axis < 3; ++axis)
      position[row] += space.affine[4 * row + axis] * static_cast<double>(cell[axis]);
  }
  return position;
}

}  // namespace gyrus::io
