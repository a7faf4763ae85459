#pragma once

#include <cstdint>
#include <optional>

#include "gyrus/io/space.hpp"

// Where the voxels of any space lie, and which of them touch. A voxel is an index of Space::voxels.
namespace gyrus::io {

struct Mesh {
  std::filesystem::path file;
  std::vector<std::array<double, 3>> points;
  std::vector<std::array<std::int32_t, 3>> triangles;
};

/// From a GIFTI surface. Its triangles are checked when it is attached.
Mesh read_mesh(const std::filesystem::path& file);

/// Gives each mesh to the surface that has its structure's name or, failing names, its place.
void attach_meshes(Space& space, const std::vector<std::filesystem::path>& files);

struct Site {
  const Structure* structure = nullptr;           ///< null in a grid, for parcels and in a list
  Index vertex = -1;                              ///< on a surface
  Index grid_cell = -1;                           ///< of Space::shape, for a voxel of a volume
  std::optional<std::array<double, 3>> position;  ///< in mm; a vertex needs its mesh
};

Site site_of(const Space& space, Index voxel);

/// Whether every voxel has a position and neighbours: it lies in a grid, or on a mesh.
bool has_geometry(const Space& space);

/// The pairs of voxels that an edge of a mesh joins: each once, the lesser first, ascending.
std::vector<std::array<Index, 2>> mesh_edges(const Space& space);

}  // namespace gyrus::io
