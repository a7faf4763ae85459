#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "field_chain.hpp"

namespace gyrus::agents {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;

/// With zero mean.
class Gaussian {
 public:
  explicit Gaussian(const Matrix2d& covariance)
      : precision_(covariance.inverse()),
        peak_(-std::log(2 * std::numbers::pi) - std::log(covariance.determinant()) / 2) {}

  [[nodiscard]] double log_density(const Vector2d& x) const {
    return peak_ - x.dot(precision_ * x) / 2;
  }

 private:
  Matrix2d precision_;
  double peak_;
};

/// The sub-interactions, and last no interaction, as one Markov chain.
struct LabelledChain {
  LabelledChain(const FieldModel& model, const Pair& pair, double temperature)
      : transitions(model.count() + 1, model.count() + 1),
        start(model.count() + 1),
        evidence(model.count() + 1, pair.moves()) {
    const Index none = model.count();
    for (Index to = 0; to < none; ++to) {
      transitions.col(to).head(none) = (1 - model.switching) * model.transitions.col(to);
      transitions(none, to) = model.switching * model.frequencies[to];
      transitions(to, none) = model.switching;
      start[to] = model.frequencies[to] / 2;
    }
    transitions(none, none) = 1 - model.switching;
    start[none] = 0.5;
    evidence.topRows(none) = log_densities(model.fields, pair.seen);
    for (Index move = 0; move < pair.moves(); ++move) {
      evidence(none, move) = model.distances.log_density(pair.seen.col(move).head(2).norm()) +
                             model.speeds.log_density(pair.other.col(move).norm());
    }
    evidence /= temperature;
  }

  Matrix transitions;
  Vector start;
  Matrix evidence;
};

}  // namespace

Matrix log_densities(const std::vector<Field>& fields, const MatrixRef& seen) {
  Matrix logs(std::ssize(fields), seen.cols());
  for (Index row = 0; row < logs.rows(); ++row) {
    const Field& field = fields[row];
    const Gaussian place(field.spread);
    const Gaussian noise(field.noise);
    for (Index move = 0; move < seen.cols(); ++move) {
      const Vector2d position = seen.block<2, 1>(0, move);
      const Vector2d expected = field.slope * position + field.drift;
      logs(row, move) = place.log_density(position - field.centre) +
                        noise.log_density(seen.block<2, 1>(2, move) - expected);
    }
  }
  return logs;
}

double log_density(const Field& field, const Vector2d& position) {
  return Gaussian(field.spread).log_density(position - field.centre);
}

double filter_forward(const Matrix& transitions, const Vector& start, Matrix& evidence) {
  // A state this far below the best cannot show in a sum, and its exponential is spared.
  constexpr double negligible = -80;
  double likelihood = 0;
  for (Index move = 0; move < evidence.cols(); ++move) {
    auto now = evidence.col(move);
    const double best = now.maxCoeff();
    for (Index state = 0; state < now.size(); ++state) {
      const double below = now[state] - best;
      now[state] = below < negligible ? 0
                   : move == 0
                       ? std::exp(below) * start[state]
                       : std::exp(below) * transitions.col(state).dot(evidence.col(move - 1));
    }
    const double total = now.sum();
    now *= 1 / total;
    likelihood += best + std::log(total);
  }
  return likelihood;
}

Index choose(const Vector& weights, RandomStream& random) {
  double left = random.uniform() * weights.sum();
  Index chosen = 0;
  for (Index i = 0; i < weights.size() && left > 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

Matrix filter(const FieldModel& model, const Pair& pair, double temperature) {
  LabelledChain chain(model, pair, temperature);
  filter_forward(chain.transitions, chain.start, chain.evidence);
  return chain.evidence;
}

Indices parse(const FieldModel& model, const Pair& pair, double temperature) {
  const LabelledChain chain(model, pair, temperature);
  const Matrix logs = chain.transitions.array().log();
  Matrix best = chain.evidence;
  best.col(0).array() += chain.start.array().log();
  for (Index move = 1; move < best.cols(); ++move) {
    for (Index state = 0; state < best.rows(); ++state)
      best(state, move) += (best.col(move - 1) + logs.col(state)).maxCoeff();
  }
  Indices states(pair.moves());
  best.col(best.cols() - 1).maxCoeff(&states.back());
  for (Index move = best.cols() - 1; move > 0; --move)
    (best.col(move - 1) + logs.col(states[move])).maxCoeff(&states[move - 1]);
  std::ranges::replace(states, model.count(), Index{-1});
  return states;
}

}  // namespace gyrus::agents
