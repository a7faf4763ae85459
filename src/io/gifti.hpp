#pragma once

#include "gyrus/io/array_file.hpp"

namespace gyrus::io {

bool is_gifti(const std::filesystem::path& file);

/// Of one file or both hemispheres, with no voxels listed yet.
Space gifti_geometry(const std::filesystem::path& file);

/// One file, with a column per vertex.
std::unique_ptr<ArrayFile> open_gifti(const std::filesystem::path& file);

/// "L", "R", or empty for a surface that is neither cortex.
std::string hemisphere_label(const Structure& surface);

/// One file per surface, with its label for `{hemi}` in the file's name. `maps` holds every cell
/// of each map, one map after the other.
void write_gifti(const std::filesystem::path& file, const Space& space,
                 std::span<const float> maps);

}  // namespace gyrus::io
