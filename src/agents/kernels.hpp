#pragma once

#include "gyrus/compute/block.hpp"

// The networks' inner loops, for the widest vectors that this processor has.
namespace gyrus::agents::kernels {

using compute::Block;

/// The units of an LSTM are padded to a multiple of this. Units with zero weights stay at zero.
inline constexpr Index unit_multiple = 16;

/// What an LSTM leaves of a clip. `cells` and `states` begin with a row of zeros.
struct Trace {
  Block gates;     ///< steps x (4 x units)
  Block cells;     ///< (1 + steps) x units
  Block squashed;  ///< steps x units: the cells' tanh
  Block states;    ///< (1 + steps) x units
};

/// `trace.gates` goes from the drive of the inputs and biases to the gates' values.
void lstm_forward(Block recurrent, const Trace& trace);

/// `trace.gates` goes on to the gradient by the drive. `errors` has two rows, which are used up:
/// the gradients by the last state and by the last cell.
void lstm_backward(Block recurrent_transposed, const Trace& trace, Block errors);

struct AdamStep {
  float rate;
  float penalty;
  Index number;  ///< from 1
};

/// `moments` has two rows, as long as `count` rounded up to unit_multiple.
void adam(const AdamStep& step, Index count, const float* gradient, Block moments, float* weights);

}  // namespace gyrus::agents::kernels
