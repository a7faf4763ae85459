#pragma once

#include <array>

#include "gyrus/core/graph.hpp"

namespace gyrus::stats {

/// Threshold-free cluster enhancement: for each node, the integral from 0 to its height h of
/// size(h)^power h^2, where size(h) counts the nodes of its cluster at that threshold. There are no
/// steps: one sweep from the top joins the nodes, and sizes change only where it adds one.
class Tfce {
 public:
  Tfce(const Graph& graph, double power);

  /// Negative heights form clusters of their own, and keep their sign.
  std::vector<float> map(std::span<const float> heights);
  /// The largest size in that map, for less work.
  float largest(std::span<const float> heights);

  static double bytes(Index nodes, Index degree);

 private:
  using Id = std::uint32_t;
  /// Neighbours come in groups, filled up with a node that never joins: a loop of one length is
  /// the faster.
  using Group = std::array<Id, 6>;

  struct Entry {
    Id node;
    float height;
  };

  /// A peak and all that has joined it. Number 0 stands for none.
  struct Hill {
    double best;   ///< its highest node's integral, from `level` up
    double level;  ///< h^3 / 3 at its last change
    Id size;
    Id last;   ///< the node of that change
    Id next;   ///< in a ring of the hills that have merged
    Id peaks;  ///< in that ring
  };

  /// What a node gains until `below` joins its cluster.
  struct Step {
    double gain;
    Id below;
  };

  std::span<const Entry> sort(std::span<const float> heights, float sign);
  template <bool with_steps>
  double sweep(std::span<const Entry> entries);
  template <bool with_steps>
  void lower(Hill& hill, double level, Id node);
  Id merge(Id first, Id second);

  Id nodes_;
  std::vector<Id> starts_;  ///< per node, its first group
  std::vector<Group> groups_;
  std::vector<float> weights_;  ///< by size
  std::vector<Entry> entries_, spare_;
  std::vector<Id> hill_of_;  ///< per node, the hill that it joined
  std::vector<Id> roots_;    ///< per hill, the one that it is now part of
  std::vector<Hill> hills_;
  std::vector<Step> steps_;
};

}  // namespace gyrus::stats
