#pragma once

#include <filesystem>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// What precedes the values of a float32 matrix; its length is always the same.
std::string npy_header(Index rows, Index columns);

/// A float32 matrix in NumPy's format; `values` go row by row.
void write_npy(const std::filesystem::path& file, Index rows, Index columns,
               std::span<const float> values);

}  // namespace gyrus::io
