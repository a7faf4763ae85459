#pragma once

#include "gyrus/io/array_file.hpp"

// The two ways in which a path may stand for something other than one file.
namespace gyrus::io {

/// Moves the name in `file.mat:name` to `dataset`.
ArraySource with_member_apart(ArraySource source);

/// The left and the right file where the path holds `{hemi}`; else the path alone.
std::vector<std::filesystem::path> hemispheres_of(const std::filesystem::path& file);

}  // namespace gyrus::io
