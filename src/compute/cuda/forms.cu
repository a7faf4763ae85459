#include <algorithm>

#include "kernels.hpp"

// A thread block holds one point's scores for 128 voxels in shared memory. Each warp takes a
// form, some rows at a time, and each thread four voxels.
namespace gyrus::compute::cuda {
namespace {

constexpr int warp = 32;
constexpr int most_warps = 4;
constexpr int most_rows = 16;
constexpr int voxels_per_block = 4 * warp;

__device__ float4& four_at(const Block& block, Index row, Index column) {
  return *reinterpret_cast<float4*>(block.data + row * block.stride + column);
}

__device__ void add_product(float factor, const float4& x, float4& sum) {
  sum = {fmaf(factor, x.x, sum.x), fmaf(factor, x.y, sum.y), fmaf(factor, x.z, sum.z),
         fmaf(factor, x.w, sum.w)};
}

/// `padded` is the width rounded up to four: t and e each take that many rows of `scores`.
template <int Rows>
__device__ void add_form(const Block& form, int padded, const float4* scores, float* staged,
                         float4& total) {
  const int lane = static_cast<int>(threadIdx.x);
  const int width = static_cast<int>(form.rows);
  for (int top = 0; top < width; top += Rows) {
    __syncwarp();
    for (int place = lane; place < 2 * padded; place += warp) {
      const int score = place < padded ? place : place - padded;
      const float* const from =
          form.data + top * form.stride + (place < padded ? 0 : width) + score;
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        staged[row * 2 * padded + place] =
            score < width && top + row < width ? __ldg(from + row * form.stride) : 0;
      }
    }
    __syncwarp();

    float4 sums[Rows] = {};
    for (int k = top / 4 * 4; k < 2 * padded; k += 4) {
      float4 x[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) x[i] = scores[(k + i) * warp];
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        const float4 factors = *reinterpret_cast<const float4*>(staged + row * 2 * padded + k);
        add_product(factors.x, x[0], sums[row]);
        add_product(factors.y, x[1], sums[row]);
        add_product(factors.z, x[2], sums[row]);
        add_product(factors.w, x[3], sums[row]);
      }
    }
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      const float4 t = scores[min(top + row, width - 1) * warp];
      total = {fmaf(t.x, sums[row].x, total.x), fmaf(t.y, sums[row].y, total.y),
               fmaf(t.z, sums[row].z, total.z), fmaf(t.w, sums[row].w, total.w)};
    }
  }
}

template <int Rows>
__global__ void __launch_bounds__(most_warps* warp, 3)
    forms_kernel(Forms forms, Block losses, int padded) {
  extern __shared__ float4 shared[];
  float4* const scores = shared + threadIdx.x;
  float* const staged =
      reinterpret_cast<float*>(shared + 2 * padded * warp) + threadIdx.y * Rows * 2 * padded;
  const Index point = blockIdx.y;
  const Index own = Index{blockIdx.x} * voxels_per_block + 4 * threadIdx.x;
  const Index column = min(own, losses.columns - 4);
#pragma unroll 4
  for (int row = static_cast<int>(threadIdx.y); row < padded; row += static_cast<int>(blockDim.y)) {
    const bool used = row < forms.width;
    scores[row * warp] = used ? four_at(forms.fit, point * forms.width + row, column) : float4{};
    scores[(padded + row) * warp] =
        used ? four_at(forms.held_out, point * forms.width + row, column) : float4{};
  }
  __syncthreads();

  for (Index i = forms.first[point] + threadIdx.y; i < forms.first[point + 1]; i += blockDim.y) {
    float4 total = four_at(forms.base, point, column);
    const Block& all = forms.coefficients;
    add_form<Rows>({all.data + i * forms.width * all.stride, forms.width, all.columns, all.stride},
                   padded, scores, staged, total);
    if (own == column) add_product(1, total, four_at(losses, forms.rows[i], column));
  }
}

template <int Rows = most_rows>
void launch(const Forms& forms, Block losses, Index rows, cudaStream_t stream) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return launch<Rows - 1>(forms, losses, rows, stream);
  }
  const auto padded = static_cast<int>(round_up(forms.width, 4));
  const auto warps =
      static_cast<int>(std::min<Index>(most_warps, ceil_div(forms.count, forms.base.rows)));
  const int bytes =
      2 * padded * (voxels_per_block + warps * Rows) * static_cast<int>(sizeof(float));
  cudaFuncSetAttribute(forms_kernel<Rows>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  const dim3 grid(ceil_div(losses.columns, voxels_per_block), forms.base.rows);
  forms_kernel<Rows><<<grid, dim3(warp, warps), bytes, stream>>>(forms, losses, padded);
}

}  // namespace

void add_forms(const Forms& forms, Block losses, cudaStream_t stream) {
  const Index passes = std::max<Index>(1, ceil_div(forms.width, most_rows));
  launch(forms, losses, ceil_div(forms.width, passes), stream);
}

}  // namespace gyrus::compute::cuda
