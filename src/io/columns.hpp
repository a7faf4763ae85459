#pragma once

#include "gyrus/io/array_file.hpp"

// Arrays whose columns come from other arrays.
namespace gyrus::io {

/// Both have the same rows.
std::unique_ptr<ArrayFile> join_columns(std::unique_ptr<ArrayFile> left,
                                        std::unique_ptr<ArrayFile> right);

/// The voxels of `wanted` from a GIFTI or CIFTI array that lies in `own`, matched by structure and
/// site. Only a single map, such as a mask or an atlas, may lack some: they read as NaN.
std::unique_ptr<ArrayFile> fit_to_space(std::unique_ptr<ArrayFile> array, const Space& own,
                                        const Space& wanted);

/// The voxels of `space` from a plain array that has all of its cells; else the array as it is.
std::unique_ptr<ArrayFile> apply_mask(std::unique_ptr<ArrayFile> array, const Space& space);

}  // namespace gyrus::io
