#include "kernels.hpp"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::decode::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr Index step = hn::MaxLanes(floats);
static_assert(widest % step == 0);

HWY_INLINE auto at(const Block& block, Index row, Index column) {
  return hn::LoadU(floats, block.data + row * block.stride + column);
}

HWY_INLINE auto all(float value) {
  return hn::Set(floats, value);
}

template <typename Values>
HWY_INLINE void put(Values values, const Block& block, Index row, Index column) {
  hn::StoreU(values, floats, block.data + row * block.stride + column);
}

template <typename Values>
HWY_INLINE float total(Values values) {
  return hn::GetLane(hn::SumOfLanes(floats, values));
}

float fit_gaussian(std::span<const float* const> patterns, Block gaussian) {
  const auto share = all(1 / static_cast<float>(patterns.size()));
  auto logs = all(0);
  // Four scales multiply within range, and share one logarithm.
  for (Index first = 0; first < gaussian.columns; first += 4 * step) {
    auto product = all(1);
    for (Index i = first; i < std::min(first + 4 * step, gaussian.columns); i += step) {
      auto sum = all(0);
      for (const float* pattern : patterns) sum += hn::LoadU(floats, pattern + i);
      const auto mean = sum * share;
      auto squares = all(0);
      for (const float* pattern : patterns) {
        const auto deviation = hn::LoadU(floats, pattern + i) - mean;
        squares = hn::MulAdd(deviation, deviation, squares);
      }
      const auto scale = all(1) / hn::Sqrt(hn::MulAdd(squares, share, at(gaussian, 0, i)));
      put(scale, gaussian, 1, i);
      put(mean * scale, gaussian, 2, i);
      product *= scale;
    }
    logs += hn::Log(floats, product);
  }
  return total(logs);
}

void log_densities(Block patterns, Block gaussian, float peak, float* out, Index stride) {
  // Four rows at once keep the units busy. The last may be done more than once.
  for (Index first = 0; first < patterns.rows; first += 4) {
    const auto row = [&](Index r) { return std::min(first + r, patterns.rows - 1); };
    std::array sums{all(0), all(0), all(0), all(0)};
    for (Index i = 0; i < patterns.columns; i += step) {
#pragma GCC unroll 4
      for (Index r = 0; r < 4; ++r) {
        const auto z = hn::MulSub(at(patterns, row(r), i), at(gaussian, 1, i), at(gaussian, 2, i));
        sums[r] = hn::MulAdd(z, z, sums[r]);
      }
    }
#pragma GCC unroll 4
    for (Index r = 0; r < 4; ++r) out[row(r) * stride] = peak - total(sums[r]) / 2;
  }
}

void row_products(Block a, Block b, float* out) {
  for (Index row = 0; row < a.rows; ++row) {
    auto sum = all(0);
    for (Index i = 0; i < a.columns; i += step) sum = hn::MulAdd(at(a, row, i), at(b, row, i), sum);
    out[row] = total(sum);
  }
}

void add_scaled(Block a, const float* scales, Block b, Block out) {
  for (Index row = 0; row < a.rows; ++row) {
    const auto scale = all(scales[row]);
    for (Index i = 0; i < a.columns; i += step)
      put(hn::MulAdd(scale, at(b, row, i), at(a, row, i)), out, row, i);
  }
}

void invert_curvature(Block penalties, const float* scales, Block spectrum, Block out) {
  for (Index row = 0; row < out.rows; ++row) {
    for (Index i = 0; i < out.columns; i += step) {
      const auto curvature = hn::MulAdd(all(scales[row]), at(spectrum, 0, i), at(penalties, 0, i));
      put(all(1) / curvature, out, row, i);
    }
  }
}

void hinge_curvature(Block errors, Block targets, Block curvature) {
  for (Index row = 0; row < errors.rows; ++row) {
    for (Index i = 0; i < errors.columns; i += step) {
      const auto inside = at(errors, row, i) * at(targets, row, i) < all(0);
      put(hn::IfThenElseZero(inside, all(2)), curvature, row, i);
    }
  }
}

void softmax(Block scores, Block out) {
  // Smaller probabilities change nothing, and their products would be slow subnormal numbers.
  const auto least = all(-30);
  for (Index i = 0; i < scores.columns; i += step) {
    auto highest = at(scores, 0, i);
    for (Index row = 1; row < scores.rows; ++row) highest = hn::Max(highest, at(scores, row, i));
    auto sum = all(0);
    for (Index row = 0; row < scores.rows; ++row) {
      const auto odds = hn::Exp(floats, hn::Max(at(scores, row, i) - highest, least));
      put(odds, out, row, i);
      sum += odds;
    }
    const auto scale = all(1) / sum;
    for (Index row = 0; row < scores.rows; ++row) put(at(out, row, i) * scale, out, row, i);
  }
}

void softmax_change(Block probabilities, Block change, Block out) {
  for (Index i = 0; i < change.columns; i += step) {
    auto mean = all(0);
    for (Index row = 0; row < change.rows; ++row)
      mean = hn::MulAdd(at(probabilities, row, i), at(change, row, i), mean);
    for (Index row = 0; row < change.rows; ++row)
      put(at(probabilities, row, i) * (at(change, row, i) - mean), out, row, i);
  }
}

}  // namespace gyrus::decode::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::decode::kernels {

HWY_EXPORT(fit_gaussian);
HWY_EXPORT(log_densities);
HWY_EXPORT(row_products);
HWY_EXPORT(add_scaled);
HWY_EXPORT(invert_curvature);
HWY_EXPORT(hinge_curvature);
HWY_EXPORT(softmax);
HWY_EXPORT(softmax_change);

float fit_gaussian(std::span<const float* const> patterns, Block gaussian) {
  return HWY_DYNAMIC_DISPATCH(fit_gaussian)(patterns, gaussian);
}

void log_densities(Block patterns, Block gaussian, float peak, float* out, Index stride) {
  HWY_DYNAMIC_DISPATCH(log_densities)(patterns, gaussian, peak, out, stride);
}

void row_products(Block a, Block b, float* out) {
  HWY_DYNAMIC_DISPATCH(row_products)(a, b, out);
}

void add_scaled(Block a, const float* scales, Block b, Block out) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(a, scales, b, out);
}

void invert_curvature(Block penalties, const float* scales, Block spectrum, Block out) {
  HWY_DYNAMIC_DISPATCH(invert_curvature)(penalties, scales, spectrum, out);
}

void hinge_curvature(Block errors, Block targets, Block curvature) {
  HWY_DYNAMIC_DISPATCH(hinge_curvature)(errors, targets, curvature);
}

void softmax(Block scores, Block out) {
  HWY_DYNAMIC_DISPATCH(softmax)(scores, out);
}

void softmax_change(Block probabilities, Block change, Block out) {
  HWY_DYNAMIC_DISPATCH(softmax_change)(probabilities, change, out);
}

}  // namespace gyrus::decode::kernels
#endif
