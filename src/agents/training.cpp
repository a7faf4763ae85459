#include <cmath>

#include "gyrus/agents/network.hpp"
#include "gyrus/compute/host.hpp"
#include "kernels.hpp"

namespace gyrus::agents {
namespace {

/// An input that never varies in training is switched off, since its weights learn nothing.
void standardise_by(std::span<const Example> examples, Network& network) {
  Array mean = Array::Zero(network.shape.inputs);
  Array squares = mean;
  Array values;
  Array deviations;
  double count = 0;
  for (const Example& example : examples) {
    for (const auto& row : example.sequence->rows.rowwise()) {
      values = row.cast<double>();
      deviations = values - mean;
      mean += deviations / ++count;
      squares += deviations * (values - mean);
    }
  }
  for (Index i = 0; i < mean.size(); ++i) {
    network.input_mean(i) = static_cast<float>(mean[i]);
    network.input_scale(i) = squares[i] > 0 ? static_cast<float>(std::sqrt(count / squares[i])) : 0;
  }
}

}  // namespace

Network initial_network(const NetworkShape& shape, std::span<const Example> examples,
                        RandomStream& random) {
  Network network(shape);
  standardise_by(examples, network);
  for (const WeightPart& part : weight_parts) {
    if (part.is_bias) continue;
    Tile& values = network.weights.*part.values;
    // A variance of one over the count of inputs.
    const double bound = std::sqrt(3 / static_cast<double>(values.rows()));
    for (Index i = 0; i < values.size(); ++i)
      values(i) = static_cast<float>(bound * (2 * random.uniform() - 1));
  }
  return network;
}

Vector train(Network& network, std::span<const Example> examples, const Training& training,
             RandomStream& random) {
  Weights moments;
  for (const WeightPart& part : weight_parts) {
    const Index count = (network.weights.*part.values).size();
    (moments.*part.values).setZero(2, round_up(count, kernels::unit_multiple));
  }
  Indices order = indices_in({0, std::ssize(examples)});
  Vector losses = Vector::Zero(training.epochs);
  Weights gradient;
  Index updates = 0;
  for (double& loss : losses) {
    random.shuffle(order);
    for (const Range places : split_by_length({0, std::ssize(order)}, training.batch)) {
      std::vector<Example> batch;
      for (const Index place : indices_in(places)) batch.push_back(examples[order[place]]);
      loss += loss_and_gradient(network, batch, gradient) * static_cast<double>(batch.size());
      ++updates;
      for (const WeightPart& part : weight_parts) {
        Tile& values = network.weights.*part.values;
        kernels::adam({static_cast<float>(training.learning_rate),
                       part.is_bias ? 0 : static_cast<float>(training.penalty), updates},
                      values.size(), (gradient.*part.values).data(),
                      compute::block_of(moments.*part.values), values.data());
      }
    }
  }
  return losses / static_cast<double>(examples.size());
}

}  // namespace gyrus::agents
