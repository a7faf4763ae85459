#pragma once

#include "gyrus/io/space.hpp"

// How the cells of two spaces compare.
namespace gyrus::io {

/// Whether the cells are all those of `shape`, with or without an affine.
inline bool fills_grid(const Space& space) {
  return space.is_grid() || (space.format == Format::list && space.shape[0] > 0);
}

/// The same cells in the same order, whichever of them are in use.
bool same_cells(const Space& a, const Space& b);

/// Refuses an image whose shape or affine is not that of `space`.
void require_same_grid(const Space& image, const Space& space);

/// For a message: "a grid of 4 x 5 x 6", "CortexLeft (642 vertices)".
std::string describe_cells(const Space& space);

}  // namespace gyrus::io
