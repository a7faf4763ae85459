#pragma once

#include "gyrus/io/array_file.hpp"

namespace gyrus::io {

/// Completes the header of a NIfTI-2 file from its CIFTI extension.
Space cifti_geometry(ImageHeader header);

std::unique_ptr<ArrayFile> open_cifti(const Space& image, const ArraySource& source);

bool same_parcels(const Space& a, const Space& b);

/// A dscalar or a pscalar. `maps` holds every cell of each map, one map after the other.
void write_cifti(const std::filesystem::path& file, const Space& space,
                 std::span<const float> maps);

}  // namespace gyrus::io
