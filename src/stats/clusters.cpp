#include "gyrus/stats/clusters.hpp"

#include <cmath>
#include <functional>

namespace gyrus::stats {

Clusters find_clusters(const Graph& graph, std::span<const float> heights, float threshold) {
  Clusters found;
  std::vector<bool> taken(heights.size());
  const auto take = [&](Index node) {
    taken[node] = true;
    found.nodes.push_back(node);
  };
  for (Index seed = 0; seed < std::ssize(heights); ++seed) {
    if (std::abs(heights[seed]) <= threshold || taken[seed]) continue;
    const float sign = std::copysign(1.0F, heights[seed]);
    Cluster cluster{{std::ssize(found.nodes), std::ssize(found.nodes)}, 0, seed};
    for (take(seed); cluster.members.end < std::ssize(found.nodes); ++cluster.members.end) {
      const Index node = found.nodes[cluster.members.end];
      const float height = sign * heights[node];
      cluster.mass += height - threshold;
      if (std::pair(height, -node) > std::pair(sign * heights[cluster.peak], -cluster.peak))
        cluster.peak = node;
      for (const Index next : graph.around(node)) {
        if (sign * heights[next] > threshold && !taken[next]) take(next);
      }
    }
    found.list.push_back(cluster);
  }
  std::ranges::stable_sort(found.list, std::greater(), &Cluster::mass);
  return found;
}

}  // namespace gyrus::stats
