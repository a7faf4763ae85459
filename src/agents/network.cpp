#include "gyrus/agents/network.hpp"

#include "gyrus/compute/buffer.hpp"
#include "gyrus/compute/host.hpp"
#include "kernels.hpp"

namespace gyrus::agents {
namespace {

using compute::block_of;
using compute::multiply_on_host;
using compute::Update;

/// The same four gates with room for `units` each: padded with zeros, or cut back.
Tile with_units(const Eigen::Ref<const Tile>& gates, Index units) {
  const Index had = gates.cols() / 4;
  if (had == units) return gates;
  Tile result = Tile::Zero(gates.rows(), 4 * units);
  const Index kept = std::min(had, units);
  for (Index gate = 0; gate < 4; ++gate)
    result.middleCols(gate * units, kept) = gates.middleCols(gate * had, kept);
  return result;
}

/// In squares of a vector's size, which Eigen turns within registers.
Tile transposed(const Eigen::Ref<const Tile>& from) {
  Tile to(from.cols(), from.rows());
  const Index rows = from.rows() - from.rows() % 4;
  const Index columns = from.cols() - from.cols() % 4;
  for (Index row = 0; row < rows; row += 4) {
    for (Index column = 0; column < columns; column += 4) {
      Eigen::Matrix<float, 4, 4, Eigen::RowMajor> square = from.block<4, 4>(row, column);
      square.transposeInPlace();
      to.block<4, 4>(column, row) = square;
    }
  }
  to.bottomRows(from.cols() - columns) = from.rightCols(from.cols() - columns).transpose();
  to.rightCols(from.rows() - rows) = from.bottomRows(from.rows() - rows).transpose();
  return to;
}

/// Runs clips through a network, one at a time, and sums their gradients.
///
/// The edge layer is linear, so it and a slot's part of the LSTM's weights are multiplied once into
/// that slot's `drive`. An edge then costs one small product, and an absent edge nothing.
class Pass {
 public:
  explicit Pass(const Network& network)
      : network_(network),
        shape_(network.shape),
        weights_(network.weights),
        units_(round_up(shape_.hidden, kernels::unit_multiple)),
        edge_layer_(shape_.inputs + 1, shape_.edge_width),
        recurrent_(with_units(weights_.lstm_w.bottomRows(shape_.hidden), units_)),
        recurrent_transposed_(Tile::Zero(4 * units_, units_)),
        bias_(with_units(weights_.lstm_b, units_)),
        slots_(shape_.slots),
        recurrent_gradient_(Tile::Zero(shape_.hidden, 4 * units_)),
        bias_gradient_(Tile::Zero(1, 4 * units_)) {
    edge_layer_.topRows(shape_.inputs) = weights_.edge_w;
    edge_layer_.bottomRows(1) = weights_.edge_b;
    recurrent_transposed_.leftCols(shape_.hidden) = transposed(recurrent_);
  }

  /// Steps x hidden.
  auto forward(const Sequence& clip) {
    standardise(clip);
    by_row().resize(rows_.rows(), 4 * units_);
    for (Index slot = 0; slot < shape_.slots; ++slot) {
      const Range rows = clip.slots[slot];
      if (rows.empty()) continue;
      multiply_on_host(block_of(rows_).slice(rows), block_of(drive(slot)),
                       block_of(by_row()).slice(rows));
    }
    if (is_graph()) {
      gates_.resize(clip.steps, 4 * units_);
      for (Index step = 0; step < clip.steps; ++step) gates_.row(step) = bias_.row(0);
      for (Index row = 0; row < rows_.rows(); ++row)
        gates_.row(clip.row_steps[row]) += by_edge_.row(row);
    }
    for (Tile* kept : {&cells_, &states_}) {
      kept->resize(clip.steps + 1, units_);
      kept->row(0).setZero();
    }
    squashed_.resize(clip.steps, units_);
    kernels::lstm_forward(block_of(recurrent_), trace());
    return states_.bottomLeftCorner(clip.steps, shape_.hidden);
  }

  /// After `forward` of the same clip, given the gradient by its last state.
  void backward(const Sequence& clip, const Eigen::RowVectorXf& last_state) {
    Tile errors = Tile::Zero(2, units_);
    errors.row(0).head(shape_.hidden) = last_state;
    kernels::lstm_backward(block_of(recurrent_transposed_), trace(), block_of(errors));
    multiply_on_host(block_of(transposed(states_.topLeftCorner(clip.steps, shape_.hidden))),
                     block_of(gates_), block_of(recurrent_gradient_), Update::add);
    multiply_on_host(block_of(Tile::Ones(1, clip.steps)), block_of(gates_),
                     block_of(bias_gradient_), Update::add);
    for (Index row = 0; is_graph() && row < rows_.rows(); ++row)
      by_edge_.row(row) = gates_.row(clip.row_steps[row]);
    const Tile columns = transposed(rows_);
    for (Index slot = 0; slot < shape_.slots; ++slot) {
      const Range rows = clip.slots[slot];
      if (rows.empty()) continue;
      Tile& gradient = slots_[slot].gradient;
      if (gradient.size() == 0) gradient.setZero(rows_.cols(), 4 * units_);
      multiply_on_host(block_of(columns).strip(rows), block_of(by_row()).slice(rows),
                       block_of(gradient), Update::add);
    }
  }

  /// Sets the gradients of the edge layer and the LSTM.
  void collect(Weights& gradient) const {
    gradient.lstm_w.setZero(weights_.lstm_w.rows(), weights_.lstm_w.cols());
    gradient.lstm_w.bottomRows(shape_.hidden) = with_units(recurrent_gradient_, shape_.hidden);
    gradient.lstm_b = with_units(bias_gradient_, shape_.hidden);
    const Index width = shape_.edge_width;
    Tile edge_gradient = compute::padded(Tile::Zero(shape_.inputs + 1, width));
    if (!is_graph())
      gradient.lstm_w.topRows(shape_.inputs) =
          with_units(slots_[0].gradient.topRows(shape_.inputs), shape_.hidden);
    const Tile edge_columns = transposed(edge_layer_);
    Tile own(width, 4 * units_);
    for (Index number = 0; is_graph() && number < shape_.slots; ++number) {
      const Slot& slot = slots_[number];
      if (slot.gradient.size() == 0) continue;
      multiply_on_host(block_of(edge_columns), block_of(slot.gradient), block_of(own));
      gradient.lstm_w.middleRows(number * width, width) = with_units(own, shape_.hidden);
      multiply_on_host(block_of(slot.gradient), block_of(compute::padded(transposed(slot.weights))),
                       block_of(edge_gradient), Update::add);
    }
    gradient.edge_w = edge_gradient.topLeftCorner(shape_.inputs, width);
    gradient.edge_b = edge_gradient.bottomLeftCorner(1, width);
  }

 private:
  /// Empty until a clip uses the slot.
  struct Slot {
    Tile weights;
    Tile drive;
    Tile gradient;  ///< by the drive
  };

  [[nodiscard]] bool is_graph() const { return shape_.edge_width > 0; }
  /// Without a graph a row is a step, and drives the gates directly.
  Tile& by_row() { return is_graph() ? by_edge_ : gates_; }

  const Tile& drive(Index number) {
    Slot& slot = slots_[number];
    if (slot.drive.size() > 0) return slot.drive;
    const Index width = shape_.edge_width;
    slot.drive.resize(shape_.inputs + 1, 4 * units_);
    if (!is_graph()) {
      slot.drive.topRows(shape_.inputs) =
          with_units(weights_.lstm_w.topRows(shape_.inputs), units_);
      slot.drive.bottomRows(1) = bias_;
      return slot.drive;
    }
    slot.weights = with_units(weights_.lstm_w.middleRows(number * width, width), units_);
    multiply_on_host(block_of(edge_layer_), block_of(slot.weights), block_of(slot.drive));
    return slot.drive;
  }

  /// A row ends in a 1, for the bias of the first layer.
  void standardise(const Sequence& clip) {
    rows_.resize(clip.rows.rows(), shape_.inputs + 1);
    rows_.rightCols(1).setOnes();
    for (Index row = 0; row < rows_.rows(); ++row) {
      rows_.row(row).head(shape_.inputs) = (clip.rows.row(row) - network_.input_mean.row(0))
                                               .cwiseProduct(network_.input_scale.row(0));
    }
  }

  [[nodiscard]] kernels::Trace trace() const {
    return {block_of(gates_), block_of(cells_), block_of(squashed_), block_of(states_)};
  }

  const Network& network_;
  const NetworkShape& shape_;
  const Weights& weights_;
  Index units_;
  Tile edge_layer_, recurrent_, recurrent_transposed_, bias_;
  std::vector<Slot> slots_;
  Tile recurrent_gradient_, bias_gradient_;
  // Of the latest clip.
  Tile rows_, by_edge_, gates_, cells_, squashed_, states_;
};

Array log_probabilities(const Weights& weights, const Eigen::RowVectorXf& state) {
  Array logits(weights.out_b.size());
  for (Index i = 0; i < logits.size(); ++i)
    logits[i] = weights.out_b(i) + state.dot(weights.out_w.col(i));
  logits -= logits.maxCoeff();
  return logits - std::log(logits.exp().sum());
}

}  // namespace

Network::Network(const NetworkShape& wanted)
    : shape(wanted),
      input_mean(Tile::Zero(1, shape.inputs)),
      input_scale(Tile::Ones(1, shape.inputs)) {
  const Index fed = shape.edge_width > 0 ? shape.slots * shape.edge_width : shape.inputs;
  weights.edge_w.setZero(shape.inputs, shape.edge_width);
  weights.edge_b.setZero(1, shape.edge_width);
  weights.lstm_w.setZero(fed + shape.hidden, 4 * shape.hidden);
  weights.lstm_b.setZero(1, 4 * shape.hidden);
  weights.out_w.setZero(shape.hidden, shape.classes);
  weights.out_b.setZero(1, shape.classes);
}

Network::Network(const NetworkShape& wanted, const Parameters& parameters) : Network(wanted) {
  const auto take = [&](const char* name, Tile& values) {
    if (values.size() > 0) values = parameters.at(name).cast<float>();
  };
  take("input_mean", input_mean);
  take("input_scale", input_scale);
  for (const WeightPart& part : weight_parts) take(part.name, weights.*part.values);
}

Parameters Network::parameters() const {
  Parameters all;
  const auto give = [&](const char* name, const Tile& values) {
    if (values.size() > 0) all[name] = values.cast<double>();
  };
  give("input_mean", input_mean);
  give("input_scale", input_scale);
  for (const WeightPart& part : weight_parts) give(part.name, weights.*part.values);
  return all;
}

std::vector<Response> respond(const Network& network, std::span<const Example> examples) {
  Pass pass(network);
  std::vector<Response> responses;
  for (const Example& example : examples) {
    const Tile states = pass.forward(*example.sequence);
    Matrix probabilities(states.rows(), network.shape.classes);
    for (Index step = 0; step < states.rows(); ++step)
      probabilities.row(step) = log_probabilities(network.weights, states.row(step)).exp();
    responses.push_back({states.cast<double>(), std::move(probabilities)});
  }
  return responses;
}

double loss_and_gradient(const Network& network, std::span<const Example> batch,
                         Weights& gradient) {
  const Weights& weights = network.weights;
  gradient.out_w.setZero(weights.out_w.rows(), weights.out_w.cols());
  gradient.out_b.setZero(1, weights.out_b.cols());
  Pass pass(network);
  double loss = 0;
  for (const Example& example : batch) {
    const Eigen::RowVectorXf state = pass.forward(*example.sequence).bottomRows<1>();
    const Array logs = log_probabilities(weights, state);
    const double share = example.weight / static_cast<double>(batch.size());
    loss -= share * logs[example.label];
    Eigen::RowVectorXf by_state = Eigen::RowVectorXf::Zero(state.size());
    for (Index i = 0; i < logs.size(); ++i) {
      const float error =
          compute::to_float(share * (std::exp(logs[i]) - (i == example.label ? 1 : 0)));
      gradient.out_b(i) += error;
      gradient.out_w.col(i) += error * state.transpose();
      by_state += error * weights.out_w.col(i).transpose();
    }
    pass.backward(*example.sequence, by_state);
  }
  pass.collect(gradient);
  return loss;
}

}  // namespace gyrus::agents
