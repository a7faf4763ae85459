#pragma once

#include <cstdint>

#include "gyrus/core/range.hpp"

// The loops that a searchlight and the permutations spend their time in.
namespace gyrus::rsa {

/// Rows of items are padded with zeros to a multiple of this.
inline constexpr Index kernel_multiple = 32;

struct VoxelSet {
  const float* patterns;  ///< all voxels x stride, each centred over the items
  const Indices& voxels;
  /// For correlation distances, each of those voxels' mean less the set's. Null for Euclidean ones.
  const float* common;
  Index items;
  Index stride;
  float* gathered;  ///< room for voxels x stride
  float* products;  ///< room for stride x stride
};

void set_distances(const VoxelSet& set, float* out);

/// out[k] = square[rows[k] * items + columns[k]]. `count` is a multiple of kernel_multiple.
void gather_entries(const float* square, Index items, const std::int32_t* rows,
                    const std::int32_t* columns, Index count, float* out);

/// In double precision, in an order that does not depend on the addresses.
double inner_product(const float* first, const float* second, Index count);

}  // namespace gyrus::rsa
