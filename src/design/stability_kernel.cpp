#include "stability_kernel.hpp"

#include <vector>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stability_kernel.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::design::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Index widest_vector = 64;
constexpr hn::CappedTag<float, widest_vector> widest;
/// Below this share of a sum of squares, what is left of it is rounding error.
constexpr float least_share = 1e-5F;

/// `centred` has room for a vector of each trial.
template <typename Tag>
HWY_INLINE void sum_lanes(Tag tag, const StabilitySums& sums, Index voxel,
                          float* HWY_RESTRICT centred, float* HWY_RESTRICT means,
                          float* HWY_RESTRICT products) {
  const auto place = [&](Index r, Index item) HWY_ATTR {
    return centred + (r * sums.items + item) * static_cast<Index>(hn::Lanes(tag));
  };
  const auto trial = [&](Index r, Index item) HWY_ATTR {
    return hn::LoadU(
        tag, sums.patterns + sums.repeats[item * sums.repetitions + r] * sums.voxels + voxel);
  };
  for (Index r = 0, product = 0; r < sums.repetitions; ++r) {
    auto total = hn::Zero(tag);
    for (Index item = 0; item < sums.items; ++item) total = hn::Add(total, trial(r, item));
    const auto mean = hn::Div(total, hn::Set(tag, static_cast<float>(sums.items)));
    hn::StoreU(mean, tag, means + r * sums.voxels + voxel);
    for (Index item = 0; item < sums.items; ++item)
      hn::Store(hn::Sub(trial(r, item), mean), tag, place(r, item));
    for (Index s = 0; s <= r; ++s, ++product) {
      total = hn::Zero(tag);
      for (Index item = 0; item < sums.items; ++item)
        total = hn::MulAdd(hn::Load(tag, place(r, item)), hn::Load(tag, place(s, item)), total);
      hn::StoreU(total, tag, products + product * sums.voxels + voxel);
    }
  }
}

void sum_voxels(const StabilitySums& sums, float* means, float* products) {
  const auto lanes = static_cast<Index>(hn::Lanes(widest));
  const auto centred = hwy::AllocateAligned<float>(sums.repetitions * sums.items * lanes);
  Index voxel = 0;
  for (; voxel + lanes <= sums.voxels; voxel += lanes)
    sum_lanes(widest, sums, voxel, centred.get(), means, products);
  for (; voxel < sums.voxels; ++voxel)
    sum_lanes(hn::CappedTag<float, 1>(), sums, voxel, centred.get(), means, products);
}

/// Without the items x_i, whose sum is s, the other n have the products C = P - sum x_i x_i' -
/// ss'/n about their own mean. All their correlations sum to w'Cw, for w = diag(C)^-1/2.
template <typename Tag>
HWY_INLINE void score_lanes(Tag tag, const StabilitySums& sums, std::span<const Index> without,
                            Index voxel, float* HWY_RESTRICT weights, float* HWY_RESTRICT out) {
  const auto load = [&](const float* rows, Index row)
                        HWY_ATTR { return hn::LoadU(tag, rows + row * sums.voxels + voxel); };
  const auto centred = [&](Index item, Index r) HWY_ATTR {
    return hn::Sub(load(sums.patterns, sums.repeats[item * sums.repetitions + r]),
                   load(sums.means, r));
  };
  const auto weight_of = [&](Index r)
                             HWY_ATTR { return hn::LoadU(tag, weights + r * widest_vector); };
  const auto share = hn::Set(tag, 1 / static_cast<float>(sums.items - std::ssize(without)));
  const auto take_out = [&](auto whole, const auto& value_of) HWY_ATTR {
    auto sum = hn::Zero(tag);
    for (const Index item : without) {
      const auto value = value_of(item);
      whole = hn::NegMulAdd(value, value, whole);
      sum = hn::Add(sum, value);
    }
    return hn::NegMulAdd(hn::Mul(sum, share), sum, whole);
  };

  const auto one = hn::Set(tag, 1);
  auto whole = hn::Zero(tag);
  auto varying = hn::Zero(tag);
  for (Index r = 0, product = 0; r < sums.repetitions; ++r, ++product) {
    auto earlier = hn::Zero(tag);
    for (Index s = 0; s < r; ++s, ++product)
      earlier = hn::MulAdd(load(sums.products, product), weight_of(s), earlier);
    const auto squares = load(sums.products, product);
    const auto left = take_out(squares, [&](Index item) HWY_ATTR { return centred(item, r); });
    const auto varies = hn::Gt(left, hn::Mul(squares, hn::Set(tag, least_share)));
    const auto weight = hn::IfThenElseZero(varies, hn::Div(one, hn::Sqrt(left)));
    hn::StoreU(weight, tag, weights + r * widest_vector);
    whole = hn::MulAdd(weight, hn::MulAdd(weight, squares, hn::Add(earlier, earlier)), whole);
    varying = hn::Add(varying, hn::IfThenElseZero(varies, one));
  }
  const auto all = take_out(whole, [&](Index item) HWY_ATTR {
    auto weighted = hn::Zero(tag);
    for (Index r = 0; r < sums.repetitions; ++r)
      weighted = hn::MulAdd(weight_of(r), centred(item, r), weighted);
    return weighted;
  });
  const auto per_pair =
      hn::Set(tag, 1 / static_cast<float>(sums.repetitions * (sums.repetitions - 1)));
  hn::StoreU(hn::Mul(hn::Sub(all, varying), per_pair), tag, out);
}

void score_voxels(const StabilitySums& sums, std::span<const Index> without, float* out) {
  const auto lanes = static_cast<Index>(hn::Lanes(widest));
  std::vector<float> weights(sums.repetitions * widest_vector);
  Index voxel = 0;
  for (; voxel + lanes <= sums.voxels; voxel += lanes)
    score_lanes(widest, sums, without, voxel, weights.data(), out + voxel);
  for (; voxel < sums.voxels; ++voxel)
    score_lanes(hn::CappedTag<float, 1>(), sums, without, voxel, weights.data(), out + voxel);
}

}  // namespace gyrus::design::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::design {

HWY_EXPORT(sum_voxels);
HWY_EXPORT(score_voxels);

void sum_products(const StabilitySums& sums, float* means, float* products) {
  HWY_DYNAMIC_DISPATCH(sum_voxels)(sums, means, products);
}

void score_stability(const StabilitySums& sums, std::span<const Index> without, float* out) {
  HWY_DYNAMIC_DISPATCH(score_voxels)(sums, without, out);
}

}  // namespace gyrus::design
#endif
