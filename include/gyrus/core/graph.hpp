#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus {

/// Which voxels or vertices of a map touch. Every edge is listed at both of its ends.
struct Graph {
  Indices starts{0};  ///< per node, where its neighbours begin; then their total
  std::vector<std::int32_t> neighbours;

  [[nodiscard]] Index nodes() const { return std::ssize(starts) - 1; }
  [[nodiscard]] std::span<const std::int32_t> around(Index node) const {
    return {neighbours.data() + starts[node], neighbours.data() + starts[node + 1]};
  }
  /// Ends a node, whose neighbours are those added since the last one.
  void close_node() { starts.push_back(std::ssize(neighbours)); }
};

}  // namespace gyrus
