#include "cpu_kernels.hpp"

#include <algorithm>
#include <limits>
#include <type_traits>

// Highway compiles this file once per instruction set. Sizeless vectors cannot form arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu_kernels.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::compute::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> tag;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr Index lanes = hn::MaxLanes(tag);

// A patch of sums fills the registers: 24 of 32, or 12 of 16.
constexpr int patch_rows = 6;
constexpr int patch_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
constexpr Index patch_width = patch_vectors * lanes;

/// One row of a patch.
struct Lanes {
  Vec part[patch_vectors];
};

#define GYRUS_UNROLLED(i, count) _Pragma("GCC unroll 8") for (Index i = 0; (i) < (count); ++(i))

HWY_INLINE Lanes load(const float* from) {
  Lanes x;
  GYRUS_UNROLLED(v, patch_vectors) x.part[v] = hn::LoadU(tag, from + v * lanes);
  return x;
}

HWY_INLINE void store(const Lanes& x, float* to) {
  GYRUS_UNROLLED(v, patch_vectors) hn::StoreU(x.part[v], tag, to + v * lanes);
}

HWY_INLINE Lanes broadcast(float value) {
  Lanes x;
  GYRUS_UNROLLED(v, patch_vectors) x.part[v] = hn::Set(tag, value);
  return x;
}

HWY_INLINE void add_product(const Lanes& a, const Lanes& b, Lanes& sum) {
  GYRUS_UNROLLED(v, patch_vectors) sum.part[v] = hn::MulAdd(a.part[v], b.part[v], sum.part[v]);
}

/// Calls `work` with `count`, from 1 to patch_rows, as a compile-time constant.
template <int Count = patch_rows, typename Work>
HWY_INLINE void with_constant(Index count, const Work& work) {
  if (count == Count) {
    work(std::integral_constant<int, Count>());
  } else if constexpr (Count > 1) {
    with_constant<Count - 1>(count, work);
  }
}

/// Rows for the next patch. The last two share theirs, as a very low patch cannot fill the units.
HWY_INLINE Index next_height(Index left) {
  return left <= patch_rows ? left : std::min<Index>(patch_rows, (left + 1) / 2);
}

/// sums += a b, for one patch.
template <int Rows>
HWY_INLINE void accumulate(const Block& a, const Block& b, Lanes* sums) {
  for (Index k = 0; k < a.columns; ++k) {
    const Lanes x = load(b.row(k).data);
    GYRUS_UNROLLED(r, Rows) add_product(broadcast(a.row(r).data[k]), x, sums[r]);
  }
}

template <int Rows>
HWY_NOINLINE void multiply_patches(const Block& a, const Block& b, const Block& out,
                                   Update update) {
  for (Index column = 0; column < out.columns; column += patch_width) {
    float* const to = out.data + column;
    Lanes sums[Rows];
    GYRUS_UNROLLED(r, Rows) {
      sums[r] = update == Update::add ? load(to + r * out.stride) : broadcast(0);
    }
    accumulate<Rows>(a, b.strip({column, column + patch_width}), sums);
    GYRUS_UNROLLED(r, Rows) {
      if (update == Update::add_square) {
        Lanes total = load(to + r * out.stride);
        add_product(sums[r], sums[r], total);
        sums[r] = total;
      }
      store(sums[r], to + r * out.stride);
    }
  }
}

void multiply(Block a, Block b, Block out, Update update) {
  // Each part of b stays in the second-level cache while all of a passes over it.
  constexpr Index cached_floats = Index{64} * 1024;
  constexpr Index widest = 256;
  const Index width = std::min(out.columns, widest);
  const Index parts = update == Update::add_square ? 1 : ceil_div(b.rows * width, cached_floats);
  const Index depth = ceil_div(b.rows, std::max<Index>(parts, 1));
  for (Index column = 0; column < out.columns; column += width) {
    const Range strip{column, std::min(column + width, out.columns)};
    Index k = 0;
    do {
      const Range inner{k, std::min(k + depth, b.rows)};
      for (Range rows; rows.end < a.rows;) {
        rows = {rows.end, rows.end + next_height(a.rows - rows.end)};
        with_constant(rows.size(), [&](auto height) {
          multiply_patches<height>(a.slice(rows).strip(inner), b.slice(inner).strip(strip),
                                   out.slice(rows).strip(strip), k == 0 ? update : Update::add);
        });
      }
      k = inner.end;
    } while (k < b.rows);
  }
}

void multiply_elements(Block a, Block b, Block out) {
  for (Index row = 0; row < out.rows; ++row) {
    for (Index column = 0; column < out.columns; column += lanes) {
      const Vec product = hn::Mul(hn::LoadU(tag, a.row(row).data + column),
                                  hn::LoadU(tag, b.row(row).data + column));
      hn::StoreU(product, tag, out.row(row).data + column);
    }
  }
}

/// Adds the terms of `Rows` rows of one form, from `first` on, for one patch of voxels.
template <int Rows>
HWY_INLINE void add_form_rows(const Block& form, const Block& fit, const Block& held_out,
                              Index first, float* loss) {
  const Block rows = form.slice({first, first + Rows});
  Lanes sums[Rows];
  GYRUS_UNROLLED(r, Rows) sums[r] = broadcast(0);
  accumulate<Rows>(rows.strip({first, form.rows}), fit.slice({first, form.rows}), sums);
  accumulate<Rows>(rows.strip({form.rows, form.columns}), held_out, sums);
  Lanes total = load(loss);
  GYRUS_UNROLLED(r, Rows) add_product(load(fit.row(first + r).data), sums[r], total);
  store(total, loss);
}

void add_forms(const Forms& forms, Block losses) {
  const auto group = [&](Index i) { return Range{i * forms.width, (i + 1) * forms.width}; };
  for (Index point = 0; point < forms.base.rows; ++point) {
    for (Index i = forms.first[point]; i < forms.first[point + 1]; ++i) {
      const Block form = forms.coefficients.slice(group(i));
      for (Index column = 0; column < losses.columns; column += patch_width) {
        const Range patch{column, column + patch_width};
        const Block fit = forms.fit.slice(group(point)).strip(patch);
        const Block held_out = forms.held_out.slice(group(point)).strip(patch);
        float* const loss = losses.row(forms.rows[i]).data + column;
        Lanes total = load(loss);
        add_product(broadcast(1), load(forms.base.row(point).data + column), total);
        store(total, loss);
        for (Index first = 0; first < forms.width;) {
          const Index rows = next_height(forms.width - first);
          with_constant(
              rows, [&](auto height) { add_form_rows<height>(form, fit, held_out, first, loss); });
          first += rows;
        }
      }
    }
  }
}

void find_least(Block values, Block out) {
  for (Index column = 0; column < values.columns; column += patch_width) {
    Lanes least = broadcast(std::numeric_limits<float>::infinity());
    Lanes where = broadcast(0);
    for (Index row = 0; row < values.rows; ++row) {
      const Lanes x = load(values.row(row).data + column);
      GYRUS_UNROLLED(v, patch_vectors) {
        const auto lower = hn::Lt(x.part[v], least.part[v]);
        least.part[v] = hn::IfThenElse(lower, x.part[v], least.part[v]);
        where.part[v] = hn::IfThenElse(lower, hn::Set(tag, static_cast<float>(row)), where.part[v]);
      }
    }
    store(least, out.data + column);
    store(where, out.row(1).data + column);
  }
}

/// For one vector of voxels, the inner products of a few groups from `low` with a few from `high`.
/// `packed` has a row of vectors, one per group, for each row of the groups.
HWY_NOINLINE void multiply_groups(const Block& packed, Index low, Index high, Lanes* products) {
  Lanes sums[patch_rows];
  GYRUS_UNROLLED(r, patch_rows) sums[r] = broadcast(0);
  for (Index k = 0; k < packed.rows; ++k) {
    const Lanes lows = load(packed.row(k).data + low * lanes);
    GYRUS_UNROLLED(r, patch_rows) {
      const Vec partner = hn::LoadU(tag, packed.row(k).data + (high + r) * lanes);
      GYRUS_UNROLLED(v, patch_vectors)
      sums[r].part[v] = hn::MulAdd(lows.part[v], partner, sums[r].part[v]);
    }
  }
  GYRUS_UNROLLED(r, patch_rows) products[r] = sums[r];
}

void add_pairs(const Block& packed, Index groups, Index reach, const Block& out) {
  Lanes products[patch_rows];
  for (Index low = 0; low < groups; low += patch_vectors) {
    const Index end = std::min(groups, low + patch_vectors + reach);
    for (Index high = low; high < end; high += patch_rows) {
      multiply_groups(packed, low, high, products);
      for (Index r = 0; r < std::min<Index>(patch_rows, end - high); ++r) {
        for (Index v = 0; v < patch_vectors; ++v) {
          const Index distance = high + r - low - v;
          if (distance < 0 || distance > reach) continue;
          float* const sum = out.row(pair_row(groups, low + v, distance)).data;
          hn::StoreU(hn::Add(hn::LoadU(tag, sum), products[r].part[v]), tag, sum);
        }
      }
    }
  }
}

void multiply_pairs(Block x, Index groups, Index reach, Block out) {
  // In place, the groups lie so far apart that they would evict each other from the cache.
  constexpr Index rows_at_once = 80;
  const Index height = x.rows / groups;
  const Index pitch = (groups + patch_rows) * lanes;
  const auto memory = hwy::AllocateAligned<float>(rows_at_once * pitch);
  std::fill_n(memory.get(), std::min(height, rows_at_once) * pitch, 0.0F);
  for (Index row = 0; row < out.rows; ++row) std::fill_n(out.row(row).data, out.columns, 0.0F);
  for (Index column = 0; column < x.columns; column += lanes) {
    for (Index top = 0; top < height; top += rows_at_once) {
      const Block packed{memory.get(), std::min(rows_at_once, height - top), pitch, pitch};
      for (Index group = 0; group < groups; ++group) {
        for (Index k = 0; k < packed.rows; ++k) {
          const Vec values = hn::LoadU(tag, x.row(group * height + top + k).data + column);
          hn::StoreU(values, tag, packed.row(k).data + group * lanes);
        }
      }
      add_pairs(packed, groups, reach, out.strip({column, column + lanes}));
    }
  }
}

void tally(Block draws, Block summary, Block maxima) {
  const Vec one = hn::Set(tag, 1);
  for (Index column = 0; column < draws.columns; column += patch_width) {
    const Lanes observed = load(summary.data + column);
    Lanes inverse_scale = load(summary.row(1).data + column);
    GYRUS_UNROLLED(v, patch_vectors) inverse_scale.part[v] = hn::Div(one, inverse_scale.part[v]);
    Lanes count = load(summary.row(2).data + column);
    for (Index draw = 0; draw < draws.rows; ++draw) {
      const Lanes x = load(draws.row(draw).data + column);
      const Vec before = hn::Set(tag, maxima.data[draw]);
      Vec largest = before;
      GYRUS_UNROLLED(v, patch_vectors) {
        const auto reached = hn::Ge(x.part[v], observed.part[v]);
        count.part[v] = hn::Add(count.part[v], hn::IfThenElseZero(reached, one));
        // Unlike Max, this skips the NaN of a voxel without data on every processor.
        const Vec scaled = hn::Mul(x.part[v], inverse_scale.part[v]);
        largest = hn::IfThenElse(hn::Gt(scaled, largest), scaled, largest);
      }
      maxima.data[draw] = hn::GetLane(hn::MaxOfLanes(tag, largest));
    }
    store(count, summary.row(2).data + column);
  }
}

const char* instruction_set() {
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace gyrus::compute::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::compute::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(multiply_elements);
HWY_EXPORT(add_forms);
HWY_EXPORT(find_least);
HWY_EXPORT(multiply_pairs);
HWY_EXPORT(tally);
HWY_EXPORT(instruction_set);

void multiply(Block a, Block b, Block out, Update update) {
  HWY_DYNAMIC_DISPATCH(multiply)(a, b, out, update);
}

void multiply_elements(Block a, Block b, Block out) {
  HWY_DYNAMIC_DISPATCH(multiply_elements)(a, b, out);
}

void add_forms(const Forms& forms, Block losses) {
  HWY_DYNAMIC_DISPATCH(add_forms)(forms, losses);
}

void find_least(Block values, Block out) {
  HWY_DYNAMIC_DISPATCH(find_least)(values, out);
}

void multiply_pairs(Block x, Index groups, Index reach, Block out) {
  HWY_DYNAMIC_DISPATCH(multiply_pairs)(x, groups, reach, out);
}

void tally(Block draws, Block summary, Block maxima) {
  HWY_DYNAMIC_DISPATCH(tally)(draws, summary, maxima);
}

const char* instruction_set() {
  return HWY_DYNAMIC_DISPATCH(instruction_set)();
}

}  // namespace gyrus::compute::cpu
#endif
