#include "smoother.hpp"

#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/design/smoothing.hpp"
#include "gyrus/io/sites.hpp"

namespace gyrus::analysis {
namespace {

constexpr double most_mesh_weights = 1e9;

double sigma_of(double width) {
  return width / std::sqrt(8 * std::log(2.0));
}

std::array<double, 3> steps_of(const io::Space& space) {
  std::array<double, 3> steps{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    steps[axis] = std::hypot(space.affine[axis], space.affine[4 + axis], space.affine[8 + axis]);
  return steps;
}

/// The voxels of a surface, or of a grid.
struct Piece {
  Range voxels;
  const io::Mesh* mesh = nullptr;
};

std::vector<Piece> pieces_of(const io::Space& space) {
  if (space.is_grid()) return {{{0, std::ssize(space.voxels)}}};
  const auto voxel_from = [&](Index cell) {
    return std::ranges::lower_bound(space.voxels, cell) - space.voxels.begin();
  };
  std::vector<Piece> pieces;
  for (const io::Structure& structure : space.structures) {
    const Range voxels{voxel_from(structure.first_cell),
                       voxel_from(structure.first_cell + std::ssize(structure.sites))};
    if (!voxels.empty()) pieces.push_back({voxels, structure.mesh.get()});
  }
  return pieces;
}

}  // namespace

Smoother::Smoother(const io::Space& space, double width) {
  for (const Piece& piece : pieces_of(space)) {
    Indices sites;
    for (const Index voxel : indices_in(piece.voxels)) {
      const io::Site site = io::site_of(space, voxel);
      sites.push_back(piece.mesh ? site.vertex : site.grid_cell);
    }
    Part& part = parts_.emplace_back(Part{piece.voxels});
    if (piece.mesh) {
      part.blur =
          design::MeshBlur(piece.mesh->points, piece.mesh->triangles, sites, sigma_of(width));
    } else {
      part.blur = design::GridBlur(space.shape, steps_of(space), sites, sigma_of(width));
    }
    part.total_weights = part.blur(Array::Ones(piece.voxels.size()));
  }
}

Smoother::Needs Smoother::needs(const io::Space& space, double width) {
  if (!io::has_geometry(space)) {
    refuse("{}: preprocess.smooth needs to know where the voxels lie; a surface needs data.mesh",
           space.file.string());
  }
  // A bounding box with its margins, twice, and a kernel's taps along three axes.
  double box = 1;
  double taps = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto length = static_cast<double>(space.shape[axis]);
    const double radius = std::fmin(4 * sigma_of(width) / steps_of(space)[axis] + 1, length);
    box *= length + (axis < 2 ? radius : 0);
    taps += 2 * radius;
  }
  Needs needs{16 * box + 64 * static_cast<double>(space.voxels.size()), 15 * box * taps};
  for (const Piece& piece : pieces_of(space)) {
    if (!piece.mesh) continue;
    const double weights = static_cast<double>(piece.voxels.size()) *
                           design::MeshBlur::weights_per_vertex(
                               piece.mesh->points, piece.mesh->triangles, sigma_of(width));
    if (weights > most_mesh_weights) {
      refuse("{}: smoothing by {:g} mm needs {:.1g} weights; the limit is {:g}",
             piece.mesh->file.string(), width, weights, most_mesh_weights);
    }
    needs.bytes += 10 * weights + 500 * static_cast<double>(piece.mesh->points.size());
    needs.cost_per_sample += 60 * weights;
  }
  return needs;
}

void Smoother::apply(design::RawResponses& samples) {
  for (Index row = 0; row < samples.rows(); ++row) {
    for (const Part& part : parts_) {
      auto place = samples.row(row).segment(part.voxels.begin, part.voxels.size()).transpose();
      const Array values = place;
      if (values.allFinite()) {
        place = part.blur(values) / part.total_weights;
        continue;
      }
      const auto finite = values.isFinite();
      const Array means = part.blur(finite.select(values, 0)) / part.blur(finite.cast<double>());
      place = finite.select(means, values);
    }
  }
}

}  // namespace gyrus::analysis
