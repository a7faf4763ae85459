#pragma once

#include "gyrus/io/results_file.hpp"
#include "hdf5_handle.hpp"

namespace gyrus::io {

hid_t native_type(Element element);

/// On one process: makes the file with all of its structure and texts, and reserves its disk space.
void create_results_file(const std::filesystem::path& file, const Layout& layout);

}  // namespace gyrus::io
