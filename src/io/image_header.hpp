#pragma once

#include <nifti2_io.h>

#include <filesystem>
#include <string>

#include "elements.hpp"
#include "gyrus/io/space.hpp"

namespace gyrus::io {

struct CiftiAxis;

/// A NIfTI header, checked against the size of its data file.
struct ImageHeader {
  nifti_image fields{};  ///< owns nothing: its pointers are null
  int version = 1;
  std::filesystem::path header_file;
  std::filesystem::path data_file;
  Index data_offset = 0;
  Index volumes = 1;
  Decoder decoder;
  bool swapped = false;
  std::optional<double> time_step;
  std::shared_ptr<const CiftiAxis> cifti;  ///< what a CIFTI file says of its cells

  /// Applies the slope and the intercept.
  void rescale(std::span<double> values) const;
};

/// The geometry and header of a NIfTI or CIFTI image, with no voxels listed yet.
Space read_geometry(const std::filesystem::path& file);

/// The bytes that come before the data in a float32 single-file image of `space`.
std::string map_header(const Space& space, Index volumes);

/// The same for a CIFTI file, which has an `extension` and lists its cells.
std::string cifti_header(Index maps, Index cells, int intent, const char* intent_name,
                         Index extension_bytes);

}  // namespace gyrus::io
