#pragma once

#include <nifti2_io.h>

#include <filesystem>
#include <string>

#include "elements.hpp"
#include "gyrus/io/space.hpp"

namespace gyrus::io {

/// A NIfTI header, checked against the size of its data file.
struct ImageHeader {
  nifti_image fields{};  ///< owns nothing: its pointers are null
  int version = 1;
  std::filesystem::path header_file;
  std::filesystem::path data_file;
  Index data_offset = 0;
  Index volumes = 1;
  Decoder decoder;
};

/// The geometry and header of an image, with no voxels listed yet.
Space read_geometry(const std::filesystem::path& file);

/// The bytes that come before the data in a float32 single-file image of `space`.
std::string map_header(const Space& space, Index volumes);

inline Index cell_count(const Space& space) {
  return space.shape[0] * space.shape[1] * space.shape[2];
}

/// Whether the affines place every cell at the same point, within rounding.
bool same_affine(const Space& a, const Space& b);

}  // namespace gyrus::io
