#include "gyrus/io/sites.hpp"

namespace gyrus::io {
namespace {

std::array<double, 3> position_in_grid(const Space& space, Index cell) {
  const auto [nx, ny, nz] = space.shape;
  const std::array<Index, 4> steps{cell % nx, cell / nx % ny, cell / (nx * ny), 1};
  std::array<double, 3> position{};
  for (int i = 0; i < 12; ++i)
    position[i / 4] += space.affine[i] * static_cast<double>(steps[i % 4]);
  return position;
}

/// -1 where a vertex is not in use.
Indices voxels_by_vertex(const Space& space, const Structure& surface) {
  Indices voxels(surface.vertex_count, -1);
  const Range cells = Range{0, std::ssize(surface.sites)}.shifted(surface.first_cell);
  for (Index voxel = 0; voxel < std::ssize(space.voxels); ++voxel) {
    const Index cell = space.voxels[voxel];
    if (cells.contains(cell)) voxels[surface.sites[cell - cells.begin]] = voxel;
  }
  return voxels;
}

}  // namespace

Site site_of(const Space& space, Index voxel) {
  const Index cell = space.voxels[voxel];
  Site site{.grid_cell = space.is_grid() ? cell : -1};
  for (const Structure& structure : space.structures) {
    if (structure.first_cell <= cell) site.structure = &structure;
  }
  if (const Structure* structure = site.structure) {
    (structure->vertex_count > 0 ? site.vertex : site.grid_cell) =
        structure->sites[cell - structure->first_cell];
    if (structure->mesh) site.position = structure->mesh->points[site.vertex];
  }
  if (site.grid_cell >= 0) site.position = position_in_grid(space, site.grid_cell);
  return site;
}

bool has_geometry(const Space& space) {
  const auto is_placed = [](const Structure& part) { return part.vertex_count == 0 || part.mesh; };
  return space.is_grid() ||
         (!space.structures.empty() && std::ranges::all_of(space.structures, is_placed));
}

std::vector<std::array<Index, 2>> mesh_edges(const Space& space) {
  std::vector<std::array<Index, 2>> edges;
  for (const Structure& surface : space.structures) {
    if (!surface.mesh) continue;
    const Indices voxels = voxels_by_vertex(space, surface);
    for (const auto& triangle : surface.mesh->triangles) {
      for (int corner = 0; corner < 3; ++corner) {
        const auto [a, b] =
            std::minmax(voxels[triangle[corner]], voxels[triangle[(corner + 1) % 3]]);
        if (a >= 0 && a != b) edges.push_back({a, b});
      }
    }
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

}  // namespace gyrus::io
