#pragma once

#include <span>

#include "gyrus/compute/block.hpp"
#include "gyrus/core/matrix.hpp"

namespace gyrus::decode {

inline auto view(compute::Block block) {
  return Tile::Map(block.data, block.rows, block.columns, Eigen::OuterStride<>(block.stride));
}

// The element-wise steps of the classifiers, in the widest instructions that the processor has.
// `out` may be one of the inputs.
namespace kernels {

using compute::Block;

/// The columns of every block are a multiple of this.
inline constexpr Index widest = 16;

/// Row 0 of `gaussian` holds what to add to each variance. Fills row 1 with 1 / deviation and row
/// 2 with mean / deviation. Returns the log density at the mean, but for a constant.
float fit_gaussian(std::span<const float* const> patterns, Block gaussian);
/// out[row * stride] = peak - |z-scores of that row of patterns|^2 / 2.
void log_densities(Block patterns, Block gaussian, float peak, float* out, Index stride);

/// out[row] = the inner product of that row of a and of b.
void row_products(Block a, Block b, float* out);
/// out = a + scales[row] b.
void add_scaled(Block a, const float* scales, Block b, Block out);
/// out = 1 / (penalties + scales[row] spectrum), for single rows of penalties and spectrum.
void invert_curvature(Block penalties, const float* scales, Block spectrum, Block out);

/// curvature = 2 where an error has the sign opposite to its target, else 0.
void hinge_curvature(Block errors, Block targets, Block curvature);
/// Down each column.
void softmax(Block scores, Block out);
/// The change of those probabilities for a small change of the scores.
void softmax_change(Block probabilities, Block change, Block out);

}  // namespace kernels
}  // namespace gyrus::decode
