#pragma once

#include <span>

#include "gyrus/agents/tracks.hpp"
#include "gyrus/core/random.hpp"

// SocialGNN (Malik & Isik, 2023) and its baselines: an LSTM with a linear read-out at the last
// step, whose input is a learned layer on the edges of a graph, or else all nodes side by side.
namespace gyrus::agents {

enum class Wiring { graph, nodes, nodes_and_edges };

/// How a clip becomes a network's input.
struct Encoding {
  Wiring wiring = Wiring::graph;
  Indices columns;  ///< of the tracks, that make up a node
  /// A step's k-th edge goes to its k-th occupied slot, not to its own, as in published weights.
  bool slots_as_listed = false;
};

/// A clip as rows of input. A graph has one for each edge: receiver, sender and context, in the
/// slot of that ordered pair. Otherwise each step has one, in the only slot.
struct Sequence {
  Sequence(const Clip& clip, const Encoding& encoding);

  Index steps;
  Tile rows;
  Indices row_steps;
  std::vector<Range> slots;  ///< of rows
};

struct NetworkShape {
  Index inputs = 0;  ///< in a row
  Index slots = 1;
  Index edge_width = 0;  ///< 0: no edge layer
  Index hidden = 0;
  Index classes = 0;
};

/// The LSTM takes [slots or row, state]. Its gates are input, candidate, forget and output, and 1
/// is added to the forget gate. Biases are rows.
struct Weights {
  Tile edge_w, edge_b, lstm_w, lstm_b, out_w, out_b;
};

struct WeightPart {
  const char* name;
  Tile Weights::*values;
  bool is_bias;
};

inline constexpr std::array<WeightPart, 6> weight_parts{{{"edge_w", &Weights::edge_w, false},
                                                         {"edge_b", &Weights::edge_b, true},
                                                         {"lstm_w", &Weights::lstm_w, false},
                                                         {"lstm_b", &Weights::lstm_b, true},
                                                         {"out_w", &Weights::out_w, false},
                                                         {"out_b", &Weights::out_b, true}}};

struct Network {
  /// With zero weights, and inputs taken as they are.
  explicit Network(const NetworkShape& wanted);
  Network(const NetworkShape& wanted, const Parameters& parameters);

  [[nodiscard]] Parameters parameters() const;

  NetworkShape shape;
  Tile input_mean;  ///< a row is centred by it, and then multiplied by the scale
  Tile input_scale;
  Weights weights;
};

struct Example {
  const Sequence* sequence;
  Index label = 0;
  double weight = 1;
};

/// At each step; the last is the network's answer.
struct Response {
  Matrix states;
  Matrix probabilities;
};

std::vector<Response> respond(const Network& network, std::span<const Example> examples);

/// The mean of the weighted cross-entropies, and its gradient.
double loss_and_gradient(const Network& network, std::span<const Example> batch, Weights& gradient);

struct Training {
  Index epochs = 100;
  Index batch = 20;
  double learning_rate = 1e-3;
  double penalty = 0.05;  ///< times half the sum of the squared weights, without the biases
};

/// With inputs standardised by these examples, and random weights.
Network initial_network(const NetworkShape& shape, std::span<const Example> examples,
                        RandomStream& random);

/// By Adam, on batches in a new order each epoch. Returns each epoch's mean cross-entropy.
Vector train(Network& network, std::span<const Example> examples, const Training& training,
             RandomStream& random);

}  // namespace gyrus::agents
