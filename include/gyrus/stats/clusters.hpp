#pragma once

#include "gyrus/core/graph.hpp"

namespace gyrus::stats {

/// Connected nodes of one sign, whose heights exceed a threshold in size.
struct Cluster {
  Range members;  ///< a stretch of Clusters::nodes
  double mass;    ///< the sum of what they exceed it by
  Index peak;     ///< the highest node; the first of them in a tie
};

struct Clusters {
  std::vector<Cluster> list;  ///< by falling mass
  Indices nodes;

  [[nodiscard]] std::span<const Index> nodes_of(const Cluster& cluster) const {
    return std::span(nodes).subspan(cluster.members.begin, cluster.members.size());
  }
};

Clusters find_clusters(const Graph& graph, std::span<const float> heights, float threshold);

}  // namespace gyrus::stats
