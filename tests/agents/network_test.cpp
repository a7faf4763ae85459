#include "gyrus/agents/network.hpp"

#include <cmath>

#include "support/properties.hpp"

namespace gyrus::test {
namespace {

using agents::Parameters;
using agents::Wiring;

agents::Clip random_clip(Index entities, Index width, RandomStream& random) {
  const Index steps = 1 + random.below(7);
  agents::Clip clip{.context = RowVector::Constant(1, random.normal())};
  for (Index entity = 0; entity < entities; ++entity) {
    clip.tracks.push_back({{0, steps}, Matrix(steps, width)});
    for (double& value : clip.tracks.back().values.reshaped()) value = 3 + 2 * random.normal();
    for (Index i = 0; i < steps * entities; ++i) {
      if (i % entities != entity && random.uniform() < 0.4)
        clip.edges.push_back({i / entities, entity, i % entities});
    }
  }
  return clip;
}

/// The LSTM's input at one step, written out in full.
std::vector<double> dense_input(const Parameters& p, Wiring wiring, const agents::Clip& clip,
                                Index step) {
  const Index entities = std::ssize(clip.tracks);
  const auto nodes = [&](const Indices& some) {
    std::vector<double> row;
    for (const Index entity : some) {
      for (const double value : clip.tracks[entity].values.row(step)) row.push_back(value);
    }
    row.push_back(clip.context[0]);
    return row;
  };
  const auto standardised = [&](std::vector<double> row) {
    for (Index i = 0; i < std::ssize(row); ++i)
      row[i] = (row[i] - p.at("input_mean")(i)) * p.at("input_scale")(i);
    return row;
  };
  std::vector<double> input;
  if (wiring != Wiring::graph) input = nodes(indices_in({0, entities}));
  for (Index pair = 0; wiring != Wiring::nodes && pair < entities * entities; ++pair) {
    const Index sender = pair / entities;
    const Index receiver = pair % entities;
    if (sender == receiver) continue;
    const bool present = std::ranges::any_of(clip.edges, [&](const agents::Edge& edge) {
      return edge.step == step && edge.sender == sender && edge.receiver == receiver;
    });
    if (wiring == Wiring::nodes_and_edges) {
      input.push_back(present ? 1 : 0);
      continue;
    }
    const std::vector<double> row = standardised(nodes({receiver, sender}));
    for (Index i = 0; i < p.at("edge_b").size(); ++i) {
      const double value = Vector::Map(row.data(), std::ssize(row)).dot(p.at("edge_w").col(i));
      input.push_back(present ? value + p.at("edge_b")(i) : 0);
    }
  }
  return wiring == Wiring::graph ? input : standardised(input);
}

/// In double precision, from the definition.
double cross_entropy(const Parameters& p, Wiring wiring, const agents::Clip& clip, Index label) {
  const Index hidden = p.at("out_w").rows();
  Vector state = Vector::Zero(hidden);
  Vector cell = state;
  for (Index step = 0; step < clip.steps(); ++step) {
    std::vector<double> input = dense_input(p, wiring, clip, step);
    input.insert(input.end(), state.begin(), state.end());
    for (Index unit = 0; unit < hidden; ++unit) {
      const auto drive = [&](Index gate) {
        return p.at("lstm_b")(gate * hidden + unit) +
               Vector::Map(input.data(), std::ssize(input))
                   .dot(p.at("lstm_w").col(gate * hidden + unit));
      };
      cell[unit] = cell[unit] / (1 + std::exp(-drive(2) - 1)) +
                   std::tanh(drive(1)) / (1 + std::exp(-drive(0)));
      state[unit] = std::tanh(cell[unit]) / (1 + std::exp(-drive(3)));
    }
  }
  const auto logit = [&](Index i) { return p.at("out_b")(i) + state.dot(p.at("out_w").col(i)); };
  return std::log(std::exp(logit(0)) + std::exp(logit(1)) + std::exp(logit(2))) - logit(label);
}

struct Problem {
  Problem(Wiring how, Index entities, Index width, RandomStream& random) : wiring(how) {
    for (int i = 0; i < 3; ++i) {
      clips.push_back(random_clip(entities, width, random));
      sequences.emplace_back(clips.back(), agents::Encoding{wiring, indices_in({0, width})});
    }
    for (const agents::Sequence& sequence : sequences)
      examples.push_back({&sequence, random.below(3), 0.5 + random.uniform()});
    shape = {sequences[0].rows.cols(), std::ssize(sequences[0].slots),
             wiring == Wiring::graph ? 1 + random.below(70) : 0, 1 + random.below(20), 3};
  }

  [[nodiscard]] double loss(const Parameters& p) const {
    double sum = 0;
    for (std::size_t i = 0; i < clips.size(); ++i)
      sum += examples[i].weight * cross_entropy(p, wiring, clips[i], examples[i].label) / 3;
    return sum;
  }

  Wiring wiring;
  std::vector<agents::Clip> clips;
  std::vector<agents::Sequence> sequences;
  std::vector<agents::Example> examples;
  agents::NetworkShape shape;
};

TEST(Network, GradientsMatchFiniteDifferences) {
  expect_always(
      [] {
        RandomStream random(draw(0, 100'000), "network");
        const Problem problem(static_cast<Wiring>(draw(0, 3)), draw(2, 5), draw(2, 9), random);
        agents::Network network = agents::initial_network(problem.shape, problem.examples, random);
        for (const agents::WeightPart& part : agents::weight_parts) {
          Tile& values = network.weights.*part.values;
          for (Index i = 0; i < values.size(); ++i)
            values(i) += static_cast<float>(0.05 * random.normal());
        }
        agents::Weights gradient;
        Parameters p = network.parameters();
        RC_ASSERT(std::abs(agents::loss_and_gradient(network, problem.examples, gradient) -
                           problem.loss(p)) < 1e-5);
        for (const agents::WeightPart& part : agents::weight_parts) {
          for (int check = 0; p.contains(part.name) && check < 5; ++check) {
            Matrix& values = p.at(part.name);
            const Index row = random.below(values.rows());
            const Index column = random.below(values.cols());
            values(row, column) += 1e-5;
            const double above = problem.loss(p);
            values(row, column) -= 2e-5;
            const double slope = (above - problem.loss(p)) / 2e-5;
            values(row, column) += 1e-5;
            RC_ASSERT(std::abs((gradient.*part.values)(row, column) - slope) <
                      1e-6 + 1e-4 * std::abs(slope));
          }
        }
      },
      40);
}

TEST(Network, TrainsByAdam) {
  RandomStream random(3, "adam");
  const Problem problem(Wiring::graph, 3, 2, random);
  agents::Network trained = agents::initial_network(problem.shape, problem.examples, random);
  agents::Network direct = trained;
  const agents::Training training{.epochs = 5, .batch = 3, .learning_rate = 0.01, .penalty = 0.1};
  const Vector losses = agents::train(trained, problem.examples, training, random);

  std::map<const float*, std::array<double, 2>> moments;
  for (int step = 1; step <= training.epochs; ++step) {
    agents::Weights gradient;
    EXPECT_NEAR(agents::loss_and_gradient(direct, problem.examples, gradient), losses[step - 1],
                1e-4);
    for (const agents::WeightPart& part : agents::weight_parts) {
      for (Index i = 0; i < (gradient.*part.values).size(); ++i) {
        float& weight = (direct.weights.*part.values)(i);
        const double slope = (gradient.*part.values)(i) + (part.is_bias ? 0 : 0.1 * weight);
        auto& [mean, square] = moments[&weight];
        mean = 0.9 * mean + 0.1 * slope;
        square = 0.999 * square + 0.001 * slope * slope;
        weight -= static_cast<float>(0.01 * mean / (1 - std::pow(0.9, step)) /
                                     (std::sqrt(square / (1 - std::pow(0.999, step))) + 1e-8));
      }
    }
  }
  for (const auto& [name, values] : direct.parameters())
    EXPECT_LT((trained.parameters().at(name) - values).cwiseAbs().maxCoeff(), 1e-4) << name;
}

TEST(Tracks, ResamplingKeepsAStraightLine) {
  expect_always([] {
    RandomStream random(draw(0, 1000), "times");
    std::vector<double> times{random.normal()};
    for (Index i = draw(1, 30); i > 0; --i) times.push_back(times.back() + random.uniform());
    const agents::Clock clock{times.front(), 0.05 + random.uniform()};
    const Range ticks = clock.ticks_between(times.front(), times.back());
    const Matrix line = agents::resample(3 * Vector::Map(times.data(), std::ssize(times)),
                                         agents::places_among(times, clock, ticks), {});
    RC_ASSERT(clock.time(ticks.end) > times.back());
    for (const Index tick : indices_in(ticks))
      RC_ASSERT(std::abs(line(tick) - 3 * std::min(clock.time(tick), times.back())) < 1e-9);
  });
}

}  // namespace
}  // namespace gyrus::test
