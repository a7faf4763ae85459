#pragma once

#include <functional>

#include "gyrus/stats/group_model.hpp"

namespace gyrus::stats {

/// One voxel that can be tested.
struct GroupVoxel {
  Index number;
  const GroupFit& fit;
  /// What the nuisance leaves, scaled to unit length; zero for a subject who lacks the voxel.
  const Vector& residuals;
  double effect;
  double t;
};

/// Visits the voxels that enough subjects have, and that vary beyond what the model explains.
void for_each_voxel(const GroupModel& model, const GroupFit& whole, const Tile& maps,
                    const std::function<void(const GroupVoxel&)>& visit);

}  // namespace gyrus::stats
