#include <cuda_pipeline.h>

#include "entry.hpp"
#include "kernels.hpp"

// A thread block holds one point's scores for 128 voxels in shared memory, and takes that point's
// forms in turn. Each warp multiplies a form with 32 voxels on the tensor cores.
namespace gyrus::compute::cuda {
namespace {

constexpr int warp = 32;
constexpr int threads = 128;
constexpr int voxels_per_block = threads;

// One tensor-core product is 16 rows x 8 scores x 8 voxels.
constexpr int step_rows = 16;
constexpr int step = 8;
constexpr int row_steps = ceil_div(form_width, step_rows);
constexpr int voxel_steps = warp / step;

// These pitches put a warp's loads into distinct banks.
constexpr int score_pitch = voxels_per_block + 8;
__host__ __device__ constexpr int form_pitch(int padded) {
  return 2 * padded + 4;
}

/// Tensor cores read 11 bits of a float. Three products of these halves keep single precision.
struct Split {
  unsigned high;
  unsigned low;
};

__device__ Split split(float value) {
  const unsigned high = (__float_as_uint(value) + 0x1000U) & 0xffffe000U;
  return {high, __float_as_uint(value - __uint_as_float(high))};
}

/// Lane 4g + t holds a(g, t), a(g + 8, t), a(g, t + 4) and a(g + 8, t + 4); b(t, g) and
/// b(t + 4, g); and the sums at (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
template <unsigned Split::*PartOfA, unsigned Split::*PartOfB>
__device__ void add_product(const Split (&a)[4], const Split (&b)[2], float4& sums) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(a[0].*PartOfA), "r"(a[1].*PartOfA), "r"(a[2].*PartOfA), "r"(a[3].*PartOfA),
        "r"(b[0].*PartOfB), "r"(b[1].*PartOfB));
}

/// t' form [t; e] for the warp's voxels. Lanes 0 to 15 get those at 2 x lane and the next.
__device__ float2 evaluate(const float* form, const float* scores, int width, int padded) {
  const int g = static_cast<int>(threadIdx.x) % warp / 4;
  const int t = static_cast<int>(threadIdx.x) % 4;
  const int pitch = form_pitch(padded);
  float4 sums[row_steps][voxel_steps] = {};
  for (int k = 0; k < 2 * padded; k += step) {
    Split b[voxel_steps][2];
#pragma unroll
    for (int v = 0; v < voxel_steps; ++v) {
      b[v][0] = split(scores[(k + t) * score_pitch + v * step + g]);
      b[v][1] = split(scores[(k + t + 4) * score_pitch + v * step + g]);
    }
#pragma unroll
    for (int r = 0; r < row_steps; ++r) {
      if (r * step_rows >= width || r * step_rows > k) continue;  // All zeros.
      const float* const from = form + (r * step_rows + g) * pitch + k + t;
      const Split a[4] = {split(from[0]), split(from[8 * pitch]), split(from[4]),
                          split(from[8 * pitch + 4])};
#pragma unroll
      for (int v = 0; v < voxel_steps; ++v)
        add_product<&Split::low, &Split::high>(a, b[v], sums[r][v]);
#pragma unroll
      for (int v = 0; v < voxel_steps; ++v)
        add_product<&Split::high, &Split::low>(a, b[v], sums[r][v]);
#pragma unroll
      for (int v = 0; v < voxel_steps; ++v)
        add_product<&Split::high, &Split::high>(a, b[v], sums[r][v]);
    }
  }

  float2 own{};
#pragma unroll
  for (int v = 0; v < voxel_steps; ++v) {
    float2 total{};
#pragma unroll
    for (int r = 0; r < row_steps; ++r) {
      if (r * step_rows >= width) continue;
      const float* const from = scores + (r * step_rows + g) * score_pitch + v * step + 2 * t;
      total.x += sums[r][v].x * from[0] + sums[r][v].z * from[8 * score_pitch];
      total.y += sums[r][v].y * from[1] + sums[r][v].w * from[8 * score_pitch + 1];
    }
    for (int apart = 4; apart < warp; apart *= 2) {
      total.x += __shfl_xor_sync(~0U, total.x, apart);
      total.y += __shfl_xor_sync(~0U, total.y, apart);
    }
    if (v == g) own = total;
  }
  return own;
}

/// t and e each take `padded` rows, the width rounded up to a step.
__device__ void load_scores(const Forms& forms, int padded, float* scores) {
  const int place = static_cast<int>(threadIdx.x) % warp * 4;
  const Index column = min(Index{blockIdx.x} * voxels_per_block + place, forms.base.columns - 4);
  for (int row = static_cast<int>(threadIdx.x) / warp; row < 2 * padded; row += threads / warp) {
    const int score = row < padded ? row : row - padded;
    const Block& from = row < padded ? forms.fit : forms.held_out;
    float* const to = scores + row * score_pitch + place;
    if (score < forms.width) {
      __pipeline_memcpy_async(to,
                              from.data + (blockIdx.y * forms.width + score) * from.stride + column,
                              sizeof(float4));
    } else {
      *reinterpret_cast<float4*>(to) = {};
    }
  }
  __pipeline_commit();
}

__global__ void __launch_bounds__(threads, 2) forms_kernel(Forms forms, Block losses, int padded) {
  extern __shared__ float4 shared[];
  float* const scores = reinterpret_cast<float*>(shared);
  float* const form = scores + 2 * padded * score_pitch;
  const int thread = static_cast<int>(threadIdx.x);
  const int width = static_cast<int>(forms.width);
  load_scores(forms, padded, scores);
  for (int i = thread; i < round_up(width, step_rows) * form_pitch(padded); i += threads)
    form[i] = 0;

  // A thread fetches one column of the next form while the present one is in use.
  static_assert(2 * form_width <= threads);
  const int place = thread < width ? thread : thread - width + padded;
  const int rows = thread < 2 * width ? width : 0;
  float fetched[form_width];
  const auto fetch = [&](Index number) {
    const float* const from =
        forms.coefficients.data + number * width * forms.coefficients.stride + thread;
#pragma unroll
    for (int row = 0; row < form_width; ++row) {
      if (row < rows) fetched[row] = __ldg(from + row * forms.coefficients.stride);
    }
  };

  const int first_voxel = thread / warp * warp;
  const Index column = Index{blockIdx.x} * voxels_per_block + first_voxel + 2 * (thread % warp);
  const bool writes = thread % warp < warp / 2 && column < losses.columns;
  const int end = forms.first[blockIdx.y + 1];
  fetch(forms.first[blockIdx.y]);
  __pipeline_wait_prior(0);
  for (int number = forms.first[blockIdx.y]; number < end; ++number) {
    __syncthreads();
#pragma unroll
    for (int row = 0; row < form_width; ++row) {
      if (row < rows) form[row * form_pitch(padded) + place] = fetched[row];
    }
    __syncthreads();
    if (number + 1 < end) fetch(number + 1);

    auto* const loss =
        reinterpret_cast<float2*>(losses.data + forms.rows[number] * losses.stride + column);
    const float2 before = writes ? *loss : float2{};
    const float2 base =
        writes
            ? *reinterpret_cast<float2*>(forms.base.data + blockIdx.y * forms.base.stride + column)
            : float2{};
    const float2 value = evaluate(form, scores + first_voxel, width, padded);
    if (writes) *loss = {before.x + (base.x + value.x), before.y + (base.y + value.y)};
  }
}

}  // namespace

void add_forms(const Forms& forms, Block losses, cudaStream_t stream) {
  const auto padded = static_cast<int>(round_up(forms.width, step));
  const auto bytes = static_cast<int>(
      (2 * padded * score_pitch + round_up(forms.width, step_rows) * form_pitch(padded)) *
      sizeof(float));
  cudaFuncSetAttribute(forms_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  const dim3 grid(ceil_div(losses.columns, voxels_per_block), forms.base.rows);
  forms_kernel<<<grid, threads, bytes, stream>>>(forms, losses, padded);
}

}  // namespace gyrus::compute::cuda
