#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

struct ImageHeader;

/// Where the voxels of a map lie: an image grid, and the cells of it that are in use.
struct Space {
  std::filesystem::path file;  ///< the image that it was read from
  std::array<Index, 3> shape{};
  std::array<double, 12> affine{};  ///< voxel to world, three rows of four
  Indices voxels;                   ///< ascending, first image axis fastest
  std::shared_ptr<const ImageHeader> header;
};

bool is_image(const std::filesystem::path& file);

/// The file itself, or both halves of a .hdr/.img pair.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& file);

/// The non-zero voxels of a 3-D image.
Space read_mask(const std::filesystem::path& file);

/// All voxels of an image's grid. Reads the header only.
Space read_grid(const std::filesystem::path& file);

/// The same grid, within rounding, and the same voxels.
bool same_space(const Space& a, const Space& b);

/// Writes a float32 `.nii.gz` with the space's geometry, holding `outside` beyond its voxels.
/// `values` holds one or more volumes, one after the other.
void write_map(const std::filesystem::path& file, const Space& space, std::span<const float> values,
               float outside);

}  // namespace gyrus::io
