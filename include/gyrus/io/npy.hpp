#pragma once

#include <filesystem>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// A float32 matrix in NumPy's format; `values` go row by row.
void write_npy(const std::filesystem::path& file, Index rows, Index columns,
               std::span<const float> values);

}  // namespace gyrus::io
