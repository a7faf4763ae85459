#include "kernels.hpp"

#include <cmath>
#include <limits>

// Highway compiles this file once per instruction set. Sizeless vectors cannot form arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::rsa::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> tag;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr Index lanes = hn::MaxLanes(tag);

#define GYRUS_UNROLLED(i, count) _Pragma("GCC unroll 8") for (Index i = 0; (i) < (count); ++(i))

/// Copies the set's voxels. For correlations it centres each item, and returns its product with
/// the common pattern.
std::vector<float> gather_set(const VoxelSet& set) {
  const Index count = std::ssize(set.voxels);
  std::vector<float> with_common(set.stride);
  for (Index item = 0; item < set.stride; item += lanes) {
    Vec mean = hn::Zero(tag);
    if (set.common != nullptr) {
      for (const Index voxel : set.voxels)
        mean = hn::Add(mean, hn::LoadU(tag, set.patterns + voxel * set.stride + item));
      mean = hn::Div(mean, hn::Set(tag, static_cast<float>(count)));
    }
    Vec product = hn::Zero(tag);
    for (Index k = 0; k < count; ++k) {
      const Vec x = hn::Sub(hn::LoadU(tag, set.patterns + set.voxels[k] * set.stride + item), mean);
      hn::StoreU(x, tag, set.gathered + k * set.stride + item);
      if (set.common != nullptr) product = hn::MulAdd(x, hn::Set(tag, set.common[k]), product);
    }
    hn::StoreU(product, tag, &with_common[item]);
  }
  return with_common;
}

/// The products of the items from the diagonal on, which is half the work of a general product.
void multiply_upper(const VoxelSet& set) {
  constexpr Index rows = lanes >= 16 ? 8 : 4;
  constexpr Index vectors = 2;
  const float* const end = set.gathered + std::ssize(set.voxels) * set.stride;
  for (Index top = 0; top < set.items; top += rows) {
    for (Index left = top - top % (vectors * lanes); left < set.items; left += vectors * lanes) {
      Vec sums[rows][vectors];
      GYRUS_UNROLLED(r, rows) GYRUS_UNROLLED(v, vectors) sums[r][v] = hn::Zero(tag);
      for (const float* x = set.gathered; x < end; x += set.stride) {
        GYRUS_UNROLLED(r, rows) GYRUS_UNROLLED(v, vectors) {
          sums[r][v] = hn::MulAdd(hn::Set(tag, x[top + r]), hn::LoadU(tag, x + left + v * lanes),
                                  sums[r][v]);
        }
      }
      GYRUS_UNROLLED(r, rows) GYRUS_UNROLLED(v, vectors) {
        hn::StoreU(sums[r][v], tag, set.products + (top + r) * set.stride + left + v * lanes);
      }
    }
  }
}

void set_distances(const VoxelSet& set, float* out) {
  const Index count = std::ssize(set.voxels);
  const std::vector<float> with_common = gather_set(set);
  multiply_upper(set);

  // For patterns of lengths s and t, 1 - r = (squared distance - (s - t)^2) / 2st.
  std::vector<float> squares(set.stride), excess(set.stride), scales(set.stride);
  const double common = set.common != nullptr ? inner_product(set.common, set.common, count) : 0;
  const double base = std::sqrt(common);
  for (Index i = 0; i < set.items; ++i) {
    squares[i] = set.products[i * set.stride + i];
    if (set.common == nullptr) {
      scales[i] = 1 / std::sqrt(static_cast<float>(count));
      continue;
    }
    const double length = std::sqrt(common + 2.0 * with_common[i] + squares[i]);
    const bool varies = length * length > 1e-6 * (common + squares[i]);
    excess[i] = static_cast<float>(length - base);
    scales[i] = varies ? static_cast<float>(std::sqrt(0.5) / length)
                       : std::numeric_limits<float>::quiet_NaN();
  }
  for (Index i = 0; i < set.items; ++i) {
    float* const row = set.products + i * set.stride;
    for (Index j = i - i % lanes; j < set.items; j += lanes) {
      const Vec sum = hn::Add(hn::Set(tag, squares[i]), hn::LoadU(tag, &squares[j]));
      const Vec distance = hn::MulAdd(hn::Set(tag, -2), hn::LoadU(tag, row + j), sum);
      const Vec gap = hn::Sub(hn::Set(tag, excess[i]), hn::LoadU(tag, &excess[j]));
      const Vec scale = hn::Mul(hn::Set(tag, scales[i]), hn::LoadU(tag, &scales[j]));
      hn::StoreU(hn::Mul(hn::NegMulAdd(gap, gap, distance), scale), tag, row + j);
    }
    out = std::copy(row + i + 1, row + set.items, out);
  }
}

void gather_entries(const float* square, Index items, const std::int32_t* rows,
                    const std::int32_t* columns, Index count, float* out) {
  const hn::RebindToSigned<decltype(tag)> whole;
  const auto width = hn::Set(whole, static_cast<std::int32_t>(items));
  for (Index k = 0; k < count; k += lanes) {
    const auto at =
        hn::Add(hn::Mul(hn::LoadU(whole, rows + k), width), hn::LoadU(whole, columns + k));
    hn::StoreU(hn::GatherIndex(tag, square, at), tag, out + k);
  }
}

double inner_product(const float* first, const float* second, Index count) {
  constexpr hn::ScalableTag<double> wide;
  constexpr hn::Rebind<float, decltype(wide)> narrow;
  constexpr Index step = hn::MaxLanes(wide);
  constexpr Index chains = 4;
  hn::Vec<decltype(wide)> sums[chains];
  GYRUS_UNROLLED(c, chains) sums[c] = hn::Zero(wide);
  Index i = 0;
  while (i + chains * step <= count) {
    GYRUS_UNROLLED(c, chains) {
      sums[c] = hn::MulAdd(hn::PromoteTo(wide, hn::LoadU(narrow, first + i)),
                           hn::PromoteTo(wide, hn::LoadU(narrow, second + i)), sums[c]);
      i += step;
    }
  }
  double sum = 0;
  GYRUS_UNROLLED(c, chains) sum += hn::GetLane(hn::SumOfLanes(wide, sums[c]));
  for (; i < count; ++i) sum += static_cast<double>(first[i]) * second[i];
  return sum;
}

}  // namespace gyrus::rsa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::rsa {

HWY_EXPORT(set_distances);
HWY_EXPORT(gather_entries);
HWY_EXPORT(inner_product);

void set_distances(const VoxelSet& set, float* out) {
  HWY_DYNAMIC_DISPATCH(set_distances)(set, out);
}

void gather_entries(const float* square, Index items, const std::int32_t* rows,
                    const std::int32_t* columns, Index count, float* out) {
  HWY_DYNAMIC_DISPATCH(gather_entries)(square, items, rows, columns, count, out);
}

double inner_product(const float* first, const float* second, Index count) {
  return HWY_DYNAMIC_DISPATCH(inner_product)(first, second, count);
}

}  // namespace gyrus::rsa
#endif
