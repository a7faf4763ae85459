#pragma once

#include <cuda_runtime_api.h>

#include "gyrus/compute/block.hpp"

// The operations of Device that cuBLAS lacks. No sum's order depends on how threads are scheduled.
namespace gyrus::compute::cuda {

/// A point's scores must fit in the 96 KiB of shared memory that all supported GPUs offer.
inline constexpr Index form_width = 64;

void copy(Block from, Block to, cudaStream_t stream);
void clear(Block block, cudaStream_t stream);
void add_squares(Block values, Block out, cudaStream_t stream);
void multiply_elements(Block a, Block b, Block out, cudaStream_t stream);
void add_forms(const Forms& forms, Block losses, cudaStream_t stream);
void find_least(Block values, Block out, cudaStream_t stream);
void multiply_pairs(Block x, Index groups, Index reach, Block out, cudaStream_t stream);
void tally(Block draws, Block summary, Block maxima, cudaStream_t stream);

}  // namespace gyrus::compute::cuda
