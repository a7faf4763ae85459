#pragma once

#include "gyrus/io/array_file.hpp"
#include "stored_array.hpp"

// One opener per format; open_array picks among them.
namespace gyrus::io {

std::unique_ptr<StoredArray> open_npy(std::unique_ptr<Bytes> bytes,
                                      const std::filesystem::path& file);
std::unique_ptr<StoredArray> open_npz(const ArraySource& source);
std::unique_ptr<StoredArray> open_hdf5(const ArraySource& source);
std::unique_ptr<StoredArray> open_matlab(const ArraySource& source);
std::unique_ptr<StoredArray> open_matlab_hdf5(const ArraySource& source);
/// Any of those by the file's extension, or else null.
std::unique_ptr<StoredArray> open_stored(const ArraySource& source);

/// NIfTI or CIFTI.
std::unique_ptr<ArrayFile> open_image(const ArraySource& source);
bool is_table(const std::filesystem::path& file);
std::unique_ptr<ArrayFile> open_table(const ArraySource& source);

/// Checks the arguments of ArrayFile::read. False if the block is empty.
bool check_block(const ArrayFile& array, Range rows, Range columns, std::span<const double> out);

}  // namespace gyrus::io
