#pragma once

#include <cuda_runtime_api.h>

#include "gyrus/compute/block.hpp"

// The operations of Device that cuBLAS lacks. No sum's order depends on how threads are scheduled.
namespace gyrus::compute::cuda {

void copy(Block from, Block to, cudaStream_t stream);
void clear(Block block, cudaStream_t stream);
void add_squares(Block values, Block out, cudaStream_t stream);
void multiply_elements(Block a, Block b, Block out, cudaStream_t stream);
void add_forms(const Forms& forms, Block losses, cudaStream_t stream);
void find_least(Block values, Block out, cudaStream_t stream);
void multiply_pairs(Block x, Index groups, Index reach, Block out, cudaStream_t stream);
void tally(Block draws, Block summary, Block maxima, cudaStream_t stream);

}  // namespace gyrus::compute::cuda
