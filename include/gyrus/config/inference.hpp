#pragma once

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

/// What [null] asks of every voxelwise test beyond p, p_fwer and q. docs/clusters.md has the keys.
struct Inference {
  bool clusters = false;
  double cluster_p = 0.001;  ///< the voxelwise p that forms clusters
  bool tfce = false;
  double tfce_extent = 0.5;  ///< the power of a cluster's size
  Index connectivity = 6;
  bool across_maps = false;
  bool tail = false;
  bool distribution = false;

  [[nodiscard]] bool is_spatial() const { return clusters || tfce; }
};

}  // namespace gyrus::config
