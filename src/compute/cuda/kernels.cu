#include <algorithm>

#include "kernels.hpp"

namespace gyrus::compute::cuda {
namespace {

constexpr int warp = 32;
constexpr int threads = 128;
constexpr Index most_grid_rows = 65535;

__device__ float& at(const Block& block, Index row, Index column) {
  return block.data[row * block.stride + column];
}

__device__ Index own_column() {
  return Index{blockIdx.x} * blockDim.x + threadIdx.x;
}

dim3 grid_of(Index columns, Index rows) {
  return {static_cast<unsigned>(ceil_div(columns, threads)),
          static_cast<unsigned>(std::min(rows, most_grid_rows))};
}

constexpr int rows_per_thread = 8;

template <typename Value>
__global__ void assign_kernel(Block out, Value value) {
  const Index column = own_column();
  if (column >= out.columns) return;
  for (Index top = Index{blockIdx.y} * rows_per_thread; top < out.rows;
       top += Index{gridDim.y} * rows_per_thread) {
    // All loads before any store, since `out` may be an operand.
    float values[rows_per_thread];
#pragma unroll
    for (int i = 0; i < rows_per_thread; ++i) values[i] = value(min(top + i, out.rows - 1), column);
#pragma unroll
    for (int i = 0; i < rows_per_thread; ++i) {
      if (top + i < out.rows) at(out, top + i, column) = values[i];
    }
  }
}

template <typename Value>
void assign(Block out, cudaStream_t stream, Value value) {
  if (out.rows == 0 || out.columns == 0) return;
  assign_kernel<<<grid_of(out.columns, ceil_div(out.rows, rows_per_thread)), threads, 0, stream>>>(
      out, value);
}

__global__ void least_kernel(Block values, Block out) {
  const Index column = own_column();
  if (column >= out.columns) return;
  float least = INFINITY;
  int where = 0;
#pragma unroll 16
  for (int row = 0; row < values.rows; ++row) {
    const float value = at(values, row, column);
    if (value < least) {
      least = value;
      where = row;
    }
  }
  at(out, 0, column) = least;
  at(out, 1, column) = static_cast<float>(where);
}

constexpr int pair_patch = 8;

/// A thread takes one voxel's products of a patch of groups with another patch.
__global__ void pairs_kernel(Block x, int groups, int reach, Block out) {
  const Index column = Index{blockIdx.z} * blockDim.x + threadIdx.x;
  const int first = static_cast<int>(blockIdx.y) * pair_patch;
  const int second = first + static_cast<int>(blockIdx.x) * pair_patch;
  if (column >= x.columns || second >= groups) return;
  const Index height = x.rows / groups;
  float sums[pair_patch][pair_patch] = {};
  for (Index row = 0; row < height; ++row) {
    float left[pair_patch];
    float right[pair_patch];
#pragma unroll
    for (int i = 0; i < pair_patch; ++i) {
      left[i] = at(x, min(first + i, groups - 1) * height + row, column);
      right[i] = at(x, min(second + i, groups - 1) * height + row, column);
    }
#pragma unroll
    for (int i = 0; i < pair_patch * pair_patch; ++i) {
      sums[i / pair_patch][i % pair_patch] += left[i / pair_patch] * right[i % pair_patch];
    }
  }
#pragma unroll
  for (int i = 0; i < pair_patch * pair_patch; ++i) {
    const int low = first + i / pair_patch;
    const int high = second + i % pair_patch;
    if (low <= high && high - low <= reach && high < groups) {
      at(out, pair_row(groups, low, high - low), column) = sums[i / pair_patch][i % pair_patch];
    }
  }
}

/// Floats of one sign order as integers do, so no compare-and-swap loop is needed.
__device__ void raise(float* maximum, float value) {
  if (signbit(value)) {
    atomicMin(reinterpret_cast<unsigned*>(maximum), __float_as_uint(value));
  } else {
    atomicMax(reinterpret_cast<int*>(maximum), __float_as_int(value));
  }
}

/// A warp takes 32 draws of 64 voxels. Counts are whole numbers, so the order of adding is free.
__global__ void tally_kernel(Block draws, Block summary, Block maxima) {
  const int lane = static_cast<int>(threadIdx.x) % warp;
  const Index column = 2 * (own_column() - lane) + lane;
  if (column >= draws.columns) return;
  const Index top = Index{blockIdx.y} * warp;
  const int rows = static_cast<int>(min(Index{warp}, draws.rows - top));
  const float2 observed{at(summary, 0, column), at(summary, 0, column + warp)};
  const float2 inverse{1 / at(summary, 1, column), 1 / at(summary, 1, column + warp)};
  float2 count{0, 0};
  float own_largest = -INFINITY;
#pragma unroll 8
  for (int row = 0; row < rows; ++row) {
    const float2 value{at(draws, top + row, column), at(draws, top + row, column + warp)};
    count.x += value.x >= observed.x ? 1 : 0;
    count.y += value.y >= observed.y ? 1 : 0;
    float largest = fmaxf(fmaxf(value.x * inverse.x, value.y * inverse.y), -INFINITY);
    for (int step = warp / 2; step > 0; step /= 2) {
      largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, step));
    }
    if (row == lane) own_largest = largest;
  }
  atomicAdd(&at(summary, 2, column), count.x);
  atomicAdd(&at(summary, 2, column + warp), count.y);
  if (lane < rows) raise(maxima.data + top + lane, own_largest);
}

}  // namespace

void copy(Block from, Block to, cudaStream_t stream) {
  assign(to, stream, [=] __device__(Index row, Index column) { return at(from, row, column); });
}

void clear(Block block, cudaStream_t stream) {
  assign(block, stream, [] __device__(Index, Index) { return 0.0F; });
}

void add_squares(Block values, Block out, cudaStream_t stream) {
  assign(out, stream, [=] __device__(Index row, Index column) {
    return at(out, row, column) + at(values, row, column) * at(values, row, column);
  });
}

void multiply_elements(Block a, Block b, Block out, cudaStream_t stream) {
  assign(out, stream, [=] __device__(Index row, Index column) {
    return at(a, row, column) * at(b, row, column);
  });
}

void find_least(Block values, Block out, cudaStream_t stream) {
  least_kernel<<<grid_of(out.columns, 1), threads, 0, stream>>>(values, out);
}

void multiply_pairs(Block x, Index groups, Index reach, Block out, cudaStream_t stream) {
  // Voxels vary slowest, so that the patches of the same voxels find them in the cache.
  const dim3 grid(ceil_div(reach, pair_patch) + 1, ceil_div(groups, pair_patch),
                  ceil_div(x.columns, threads));
  pairs_kernel<<<grid, threads, 0, stream>>>(x, static_cast<int>(groups), static_cast<int>(reach),
                                             out);
}

void tally(Block draws, Block summary, Block maxima, cudaStream_t stream) {
  static_assert(voxel_multiple == 2 * warp);
  tally_kernel<<<grid_of(draws.columns / 2, ceil_div(draws.rows, warp)), threads, 0, stream>>>(
      draws, summary, maxima);
}

}  // namespace gyrus::compute::cuda
