#include "leave_one_out_kernels.hpp"

#include <algorithm>
#include <vector>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "leave_one_out_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::stats::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using compute::Block;

constexpr hn::CappedTag<float, compute::voxel_multiple> tag;
using Vec = hn::Vec<decltype(tag)>;
/// In standard deviations. Gaussian data keep over 99% of their information.
constexpr float clip = 2.5F;

HWY_INLINE Vec load(const Block& block, Index row, Index column) {
  return hn::LoadU(tag, block.row(row).data + column);
}

HWY_INLINE void store(Vec value, const Block& block, Index row, Index column) {
  hn::StoreU(value, tag, block.row(row).data + column);
}

/// block += a b.
HWY_INLINE void add(Vec a, Vec b, const Block& block, Index row, Index column) {
  store(hn::MulAdd(a, b, load(block, row, column)), block, row, column);
}

// Rows are the outer loop throughout: a column's values lie a whole page apart.
#define GYRUS_EACH_VECTOR(column, block) \
  for (Index column = 0; (column) < (block).columns; (column) += static_cast<Index>(hn::Lanes(tag)))

void add_rows(Block values, Block sums) {
  for (Index row = 0; row < values.rows; ++row) {
    GYRUS_EACH_VECTOR(v, values)
    store(hn::Add(load(values, row, v), load(sums, row, v)), sums, row, v);
  }
}

void level(Block values, Block out) {
  std::vector<float> room(3 * values.columns);
  const Block sums{room.data(), 3, values.columns, values.columns};
  const Vec share = hn::Set(tag, 1 / static_cast<float>(values.rows));
  // Relative to the first row, so that a constant is exactly zero and an offset costs no digits.
  for (Index row = 0; row < values.rows; ++row) {
    GYRUS_EACH_VECTOR(v, values) {
      const Vec x = hn::Sub(load(values, row, v), load(values, 0, v));
      store(x, out, row, v);
      add(x, share, sums, 0, v);
      add(x, x, sums, 1, v);
    }
  }
  GYRUS_EACH_VECTOR(v, values) {
    const Vec mean = load(sums, 0, v);
    const Vec variance = hn::NegMulAdd(
        mean, mean, hn::Div(load(sums, 1, v), hn::Set(tag, static_cast<float>(values.rows))));
    const Vec scale = hn::Div(hn::Set(tag, 1), hn::Sqrt(variance));
    store(hn::IfThenElseZero(hn::Gt(variance, hn::Zero(tag)), scale), sums, 1, v);
  }
  for (Index row = 0; row < values.rows; ++row) {
    GYRUS_EACH_VECTOR(v, values) {
      const Vec z = hn::Mul(hn::Sub(load(out, row, v), load(sums, 0, v)), load(sums, 1, v));
      const Vec clipped = hn::Min(hn::Max(z, hn::Set(tag, -clip)), hn::Set(tag, clip));
      store(clipped, out, row, v);
      add(clipped, share, sums, 2, v);
    }
  }
  // Spikes that go one way would leave all subjects with a mean of the same sign.
  for (Index row = 0; row < values.rows; ++row) {
    GYRUS_EACH_VECTOR(v, values) store(hn::Sub(load(out, row, v), load(sums, 2, v)), out, row, v);
  }
}

void sum_moments(Block own, Block all, std::span<const Index> rows, Block moments) {
  for (Index row = 0; row < moments.rows; ++row)
    std::fill_n(moments.row(row).data, moments.columns, 0.0F);
  for (const Index row : rows) {
    GYRUS_EACH_VECTOR(v, own) {
      const Vec x = load(own, row, v);
      const Vec other = hn::Sub(load(all, row, v), x);
      add(x, hn::Set(tag, 1), moments, Moments::own, v);
      add(other, hn::Set(tag, 1), moments, Moments::other, v);
      add(x, x, moments, Moments::own_squares, v);
      add(other, other, moments, Moments::other_squares, v);
      add(x, other, moments, Moments::products, v);
    }
  }
}

void add_products(Block own, Block all, std::span<const Index> term_of_row, Block terms) {
  for (Index row = 0; row < own.rows; ++row) {
    if (term_of_row[row] < 0) continue;
    GYRUS_EACH_VECTOR(v, own) {
      const Vec x = load(own, row, v);
      add(x, hn::Sub(load(all, row, v), x), terms, term_of_row[row], v);
    }
  }
}

#undef GYRUS_EACH_VECTOR

}  // namespace gyrus::stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::stats {

HWY_EXPORT(add_rows);
HWY_EXPORT(level);
HWY_EXPORT(sum_moments);
HWY_EXPORT(add_products);

void add_rows(compute::Block values, compute::Block sums) {
  HWY_DYNAMIC_DISPATCH(add_rows)(values, sums);
}

void level(compute::Block values, compute::Block out) {
  HWY_DYNAMIC_DISPATCH(level)(values, out);
}

void sum_moments(compute::Block own, compute::Block all, std::span<const Index> rows,
                 compute::Block moments) {
  HWY_DYNAMIC_DISPATCH(sum_moments)(own, all, rows, moments);
}

void add_products(compute::Block own, compute::Block all, std::span<const Index> term_of_row,
                  compute::Block terms) {
  HWY_DYNAMIC_DISPATCH(add_products)(own, all, term_of_row, terms);
}

}  // namespace gyrus::stats
#endif
