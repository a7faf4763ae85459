#pragma once

#include "gyrus/io/array_file.hpp"

// One opener per format; open_array picks among them.
namespace gyrus::io {

std::unique_ptr<ArrayFile> open_npy(const ArraySource& source);
std::unique_ptr<ArrayFile> open_hdf5(const ArraySource& source);
std::unique_ptr<ArrayFile> open_image(const ArraySource& source);
std::unique_ptr<ArrayFile> open_table(const ArraySource& source);

/// Checks the arguments of ArrayFile::read. False if the block is empty.
bool check_block(const ArrayFile& array, Range rows, Range columns, std::span<const double> out);

}  // namespace gyrus::io
