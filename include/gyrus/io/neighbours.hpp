#pragma once

#include "gyrus/core/graph.hpp"
#include "gyrus/io/space.hpp"

// What clusters need to know of a space. Nodes are numbered as the columns of its maps are.
namespace gyrus::io {

/// In a volume, voxels touch by faces (`connectivity` 6), also by edges (18) or by corners (26).
/// Vertices touch along the edges of their mesh, and touch no voxel. Needs `has_geometry`.
Graph neighbours_of(const Space& space, Index connectivity);

}  // namespace gyrus::io
