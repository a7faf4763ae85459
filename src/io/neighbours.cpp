#include "gyrus/io/neighbours.hpp"

#include <cstdlib>

#include "gyrus/core/error.hpp"
#include "gyrus/io/sites.hpp"

namespace gyrus::io {
namespace {

using Cell = std::array<Index, 3>;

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

/// Both ways round, in order.
std::vector<std::array<Index, 2>> directed_edges(const Space& space) {
  std::vector<std::array<Index, 2>> edges = mesh_edges(space);
  for (std::size_t i = 0, count = edges.size(); i < count; ++i)
    edges.push_back({edges[i][1], edges[i][0]});
  std::ranges::sort(edges);
  return edges;
}

}  // namespace

Graph neighbours_of(const Space& space, Index connectivity) {
  ensure(has_geometry(space), "a space with neighbours has a geometry");
  // With an empty border, no step leaves the grid.
  const Cell sides{space.shape[0] + 2, space.shape[1] + 2, space.shape[2] + 2};
  const auto count = static_cast<std::int32_t>(space.voxels.size());
  std::vector<std::int32_t> nodes(sides[0] * sides[1] * sides[2], -1);
  Indices places(count, -1);
  for (std::int32_t node = 0; node < count; ++node) {
    const Index cell = site_of(space, node).grid_cell;
    if (cell < 0) continue;
    const Index line = cell / space.shape[0];
    places[node] = cell % space.shape[0] + 1 +
                   sides[0] * (line % space.shape[1] + 1 + sides[1] * (line / space.shape[1] + 1));
    nodes[places[node]] = node;
  }

  const Indices steps = steps_within(sides, connectivity);
  const auto edges = directed_edges(space);
  auto edge = edges.begin();
  Graph graph;
  graph.neighbours.reserve(space.voxels.size() * steps.size());
  for (Index node = 0; node < count; ++node) {
    for (const Index step : steps) {
      if (places[node] >= 0 && nodes[places[node] + step] >= 0)
        graph.neighbours.push_back(nodes[places[node] + step]);
    }
    for (; edge != edges.end() && (*edge)[0] == node; ++edge)
      graph.neighbours.push_back(static_cast<std::int32_t>((*edge)[1]));
    graph.close_node();
  }
  return graph;
}

}  // namespace gyrus::io
