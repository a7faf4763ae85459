#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

// In any path here, `{hemi}` stands for the GIFTI files of both hemispheres, and
// `file.mat:name` for one array of a MATLAB, NPZ or HDF5 file.
namespace gyrus::io {

struct ImageHeader;
struct Mesh;

/// `list` is for a mask that is a plain array, and so has no geometry.
enum class Format { nifti, gifti, cifti, list };

/// A surface, or some voxels, of a GIFTI or CIFTI file.
struct Structure {
  std::string name;        ///< such as "CortexLeft"; empty if the file does not say
  Index first_cell = 0;    ///< its cells are consecutive
  Index vertex_count = 0;  ///< of the whole surface; 0 for voxels
  Indices sites;           ///< per cell: its vertex, or its cell of the grid
  std::shared_ptr<const Mesh> mesh;
};

/// Where the voxels of a map lie: the cells of an image, and those of them that are in use.
/// Vertices and parcels count as voxels. Unless `is_grid()`, find them through sites.hpp.
struct Space {
  std::filesystem::path file;  ///< the image that it was read from
  std::array<Index, 3> shape{};
  std::array<double, 12> affine{};  ///< grid to world, three rows of four
  Indices voxels;                   ///< ascending cells; in a grid, the first axis is fastest
  std::shared_ptr<const ImageHeader> header;
  Format format = Format::nifti;
  std::vector<Structure> structures;  ///< none for a grid, parcels or a list
  Index listed_cells = 0;             ///< unless it is a grid

  /// Whether the cells are those of `shape`.
  [[nodiscard]] bool is_grid() const { return format == Format::nifti; }
  [[nodiscard]] Index cells() const {
    return is_grid() ? shape[0] * shape[1] * shape[2] : listed_cells;
  }
};

/// NIfTI, GIFTI or CIFTI.
bool is_image(const std::filesystem::path& file);

/// The files on disk that a path stands for, such as both halves of a .hdr/.img pair.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& file);

/// The non-zero voxels of a mask. Unless it is NIfTI, it takes the geometry of `responses` where
/// those are an image.
Space read_mask(const std::filesystem::path& file, const std::filesystem::path& responses = {});

/// All voxels of an image. Reads no values.
Space read_grid(const std::filesystem::path& file);

/// The same cells, within rounding, and the same of them in use. Meshes do not count.
bool same_space(const Space& a, const Space& b);

/// Writes float32 maps in the space's format and geometry, holding `outside` beyond its voxels.
/// `values` holds one or more maps, one after the other.
void write_map(const std::filesystem::path& file, const Space& space, std::span<const float> values,
               float outside);

}  // namespace gyrus::io
