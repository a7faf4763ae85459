#pragma once

#include <filesystem>

namespace gyrus::io {

/// Refuses a level 5 file in which some size is more than what holds it.
void check_matlab_sizes(const std::filesystem::path& file, bool swapped);

}  // namespace gyrus::io
