#include "kernels.hpp"

#include <array>
#include <cmath>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file again for each instruction set.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gyrus::agents::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr Index lanes = hn::MaxLanes(floats);
static_assert(unit_multiple % lanes == 0);

HWY_INLINE Vec all(float value) {
  return hn::Set(floats, value);
}

HWY_INLINE Vec at(const Block& block, Index row, Index column) {
  return hn::LoadU(floats, block.row(row).data + column);
}

HWY_INLINE void put(Vec values, const Block& block, Index row, Index column) {
  hn::StoreU(values, floats, block.row(row).data + column);
}

/// Gradients fade back through time, and products of tiny values would be slow subnormals.
HWY_INLINE Vec flushed(Vec values) {
  return hn::IfThenZeroElse(hn::Abs(values) < all(1e-18F), values);
}

HWY_INLINE Vec sigmoid(Vec x) {
  return all(1) / (all(1) + hn::Exp(floats, hn::Clamp(hn::Neg(x), all(-30), all(30))));
}

HWY_INLINE Vec tanh(Vec x) {
  return hn::MulSub(all(2), sigmoid(x + x), all(1));
}

/// One vector for each gate.
struct Gates {
  Vec input, candidate, forget, output;
};

HWY_INLINE Gates gates_at(const Block& block, Index row, Index unit) {
  const Index units = block.columns / 4;
  return {at(block, row, unit), at(block, row, units + unit), at(block, row, 2 * units + unit),
          at(block, row, 3 * units + unit)};
}

HWY_INLINE void put(const Gates& gates, const Block& block, Index row, Index unit) {
  const Index units = block.columns / 4;
  put(gates.input, block, row, unit);
  put(gates.candidate, block, row, units + unit);
  put(gates.forget, block, row, 2 * units + unit);
  put(gates.output, block, row, 3 * units + unit);
}

HWY_INLINE Gates add_products(const Gates& a, const Gates& b, const Gates& sum) {
  return {hn::MulAdd(a.input, b.input, sum.input),
          hn::MulAdd(a.candidate, b.candidate, sum.candidate),
          hn::MulAdd(a.forget, b.forget, sum.forget), hn::MulAdd(a.output, b.output, sum.output)};
}

void lstm_forward(Block recurrent, const Trace& trace) {
  const Index units = trace.cells.columns;
  for (Index step = 0; step < trace.gates.rows; ++step) {
    const float* const before = trace.states.row(step).data;
    for (Index unit = 0; unit < units; unit += lanes) {
      Gates drive = gates_at(trace.gates, step, unit);
      // Each step waits for the last, so two short chains of sums beat a long one.
      Gates more{all(0), all(0), all(1), all(0)};
      const auto add = [&](Index from, Gates& sum) HWY_ATTR {
        const Vec state = all(before[from]);
        sum = add_products({state, state, state, state}, gates_at(recurrent, from, unit), sum);
      };
      for (Index from = 1; from < recurrent.rows; from += 2) {
        add(from - 1, drive);
        add(from, more);
      }
      if (recurrent.rows % 2 == 1) add(recurrent.rows - 1, drive);
      const Gates gates{sigmoid(drive.input + more.input), tanh(drive.candidate + more.candidate),
                        sigmoid(drive.forget + more.forget), sigmoid(drive.output + more.output)};
      const Vec cell = flushed(
          hn::MulAdd(gates.forget, at(trace.cells, step, unit), gates.input * gates.candidate));
      const Vec squashed = tanh(cell);
      put(gates, trace.gates, step, unit);
      put(cell, trace.cells, step + 1, unit);
      put(squashed, trace.squashed, step, unit);
      put(gates.output * squashed, trace.states, step + 1, unit);
    }
  }
}

HWY_INLINE Vec sigmoid_slope(Vec value) {
  return hn::NegMulAdd(value, value, value);
}

HWY_INLINE Vec tanh_slope(Vec value) {
  return hn::NegMulAdd(value, value, all(1));
}

void lstm_backward(Block recurrent_transposed, const Trace& trace, Block errors) {
  const Index units = trace.cells.columns;
  const Block by_unit = recurrent_transposed;
  for (Index step = trace.gates.rows - 1; step >= 0; --step) {
    for (Index unit = 0; unit < units; unit += lanes) {
      const Gates gates = gates_at(trace.gates, step, unit);
      const Vec squashed = at(trace.squashed, step, unit);
      const Vec state = at(errors, 0, unit);
      const Vec cell = hn::MulAdd(state * gates.output, tanh_slope(squashed), at(errors, 1, unit));
      put(Gates{flushed(cell * gates.candidate * sigmoid_slope(gates.input)),
                flushed(cell * gates.input * tanh_slope(gates.candidate)),
                flushed(cell * at(trace.cells, step, unit) * sigmoid_slope(gates.forget)),
                flushed(state * squashed * sigmoid_slope(gates.output))},
          trace.gates, step, unit);
      put(flushed(cell * gates.forget), errors, 1, unit);
    }
    const float* const drive = trace.gates.row(step).data;
    for (Index unit = 0; unit < units; unit += lanes) {
      Gates sum{all(0), all(0), all(0), all(0)};
      for (Index row = 0; row < by_unit.rows; row += 4) {
        sum = add_products(
            {all(drive[row]), all(drive[row + 1]), all(drive[row + 2]), all(drive[row + 3])},
            {at(by_unit, row, unit), at(by_unit, row + 1, unit), at(by_unit, row + 2, unit),
             at(by_unit, row + 3, unit)},
            sum);
      }
      put((sum.input + sum.candidate) + (sum.forget + sum.output), errors, 0, unit);
    }
  }
}

void adam(const AdamStep& step, Index count, const float* gradient, Block moments, float* weights) {
  constexpr float mean_memory = 0.9F;
  constexpr float square_memory = 0.999F;
  const auto number = static_cast<float>(step.number);
  const Vec rate = all(step.rate / (1 - std::pow(mean_memory, number)));
  const Vec square_scale = all(1 / (1 - std::pow(square_memory, number)));
  const auto update = [&](Index i, const float* slopes, float* values) HWY_ATTR {
    const Vec weight = hn::LoadU(floats, values);
    const Vec slope = flushed(hn::MulAdd(all(step.penalty), weight, hn::LoadU(floats, slopes)));
    const Vec mean = hn::MulAdd(at(moments, 0, i) - slope, all(mean_memory), slope);
    const Vec square = hn::MulAdd(at(moments, 1, i), all(square_memory),
                                  all(1 - square_memory) * flushed(slope * slope));
    put(flushed(mean), moments, 0, i);
    put(hn::IfThenZeroElse(square < all(1e-30F), square), moments, 1, i);
    const Vec change = rate * mean / (hn::Sqrt(square * square_scale) + all(1e-8F));
    hn::StoreU(flushed(weight - change), floats, values);
  };
  const Index whole = count - count % lanes;
  for (Index i = 0; i < whole; i += lanes) update(i, gradient + i, weights + i);
  if (whole == count) return;
  std::array<float, lanes> last_slopes{};
  std::array<float, lanes> last_weights{};
  std::copy(gradient + whole, gradient + count, last_slopes.data());
  std::copy(weights + whole, weights + count, last_weights.data());
  update(whole, last_slopes.data(), last_weights.data());
  std::copy_n(last_weights.data(), count - whole, weights + whole);
}

}  // namespace gyrus::agents::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gyrus::agents::kernels {

HWY_EXPORT(lstm_forward);
HWY_EXPORT(lstm_backward);
HWY_EXPORT(adam);

void lstm_forward(Block recurrent, const Trace& trace) {
  HWY_DYNAMIC_DISPATCH(lstm_forward)(recurrent, trace);
}

void lstm_backward(Block recurrent_transposed, const Trace& trace, Block errors) {
  HWY_DYNAMIC_DISPATCH(lstm_backward)(recurrent_transposed, trace, errors);
}

void adam(const AdamStep& step, Index count, const float* gradient, Block moments, float* weights) {
  HWY_DYNAMIC_DISPATCH(adam)(step, count, gradient, moments, weights);
}

}  // namespace gyrus::agents::kernels
#endif
