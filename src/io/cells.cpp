#include "cells.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cifti.hpp"
#include "file.hpp"

namespace gyrus::io {
namespace {

/// Whether the affines place every cell at the same point, within rounding.
bool same_affine(const Space& a, const Space& b) {
  // A quaternion in float32 can move the far corner by a few thousandths of a voxel.
  const double voxel = std::hypot(a.affine[0], a.affine[4], a.affine[8]);
  for (int row = 0; row < 12; row += 4) {
    double worst_shift = std::abs(a.affine[row + 3] - b.affine[row + 3]);
    for (int axis = 0; axis < 3; ++axis) {
      worst_shift += std::abs(a.affine[row + axis] - b.affine[row + axis]) * a.shape[axis];
    }
    if (!(worst_shift <= 0.02 * voxel)) return false;
  }
  return true;
}

bool same_structure(const Structure& a, const Structure& b) {
  return a.name == b.name && a.vertex_count == b.vertex_count && a.sites == b.sites;
}

}  // namespace

bool same_cells(const Space& a, const Space& b) {
  if (a.format != b.format || a.cells() != b.cells() || a.shape != b.shape || !same_affine(a, b))
    return false;
  if (a.format == Format::cifti && a.structures.empty()) return same_parcels(a, b);
  return std::ranges::equal(a.structures, b.structures, same_structure);
}

void require_same_grid(const Space& image, const Space& space) {
  if (image.shape != space.shape) {
    refuse_file(image.file, "has the grid {}, but {} has {}", fmt::join(image.shape, " x "),
                space.file.string(), fmt::join(space.shape, " x "));
  }
  if (!same_affine(image, space)) {
    refuse_file(image.file,
                "has the affine [{:g}], but {} has [{:g}]; both grids are {}. Resample one to the "
                "other",
                fmt::join(image.affine, " "), space.file.string(), fmt::join(space.affine, " "),
                fmt::join(space.shape, " x "));
  }
}

std::string describe_cells(const Space& space) {
  if (fills_grid(space)) return fmt::format("a grid of {}", fmt::join(space.shape, " x "));
  if (space.structures.empty())
    return fmt::format("{} {}", space.cells(), space.format == Format::list ? "values" : "parcels");
  std::vector<std::string> parts;
  Index voxels = 0;
  for (const Structure& part : space.structures) {
    if (part.vertex_count == 0) {
      voxels += std::ssize(part.sites);
    } else {
      parts.push_back(fmt::format("{} vertices of {}", part.sites.size(),
                                  part.name.empty() ? "an unnamed surface" : part.name));
    }
  }
  if (voxels > 0) parts.push_back(fmt::format("{} voxels", voxels));
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace gyrus::io
