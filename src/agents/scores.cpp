#include "gyrus/agents/scores.hpp"

#include <cmath>

#include "gyrus/core/linalg.hpp"

namespace gyrus::agents {
namespace {

/// Moves x (cues, 1).
Matrix design_of(const Pair& pair, Range cues) {
  Matrix design = Matrix::Ones(pair.moves(), cues.size() + 1);
  for (Index move = 0; move < pair.moves(); ++move) {
    const std::array all{std::log(std::max(1e-9, pair.seen.col(move).head(2).norm())),
                         pair.own.col(move).norm(), pair.other.col(move).norm(),
                         pair.seen.col(move).tail(2).norm()};
    for (Index cue = 0; cue < cues.size(); ++cue) design(move, cue) = all.at(cues.begin + cue);
  }
  return design;
}

Array logistic(const Vector& x) {
  return 1 / (1 + (-x.array()).exp());
}

}  // namespace

double area_under_curve(const std::vector<double>& scores, const std::vector<bool>& positive) {
  std::array<std::vector<double>, 2> by_label;
  for (std::size_t i = 0; i < scores.size(); ++i)
    by_label[positive[i] ? 1 : 0].push_back(scores[i]);
  std::vector<double>& negatives = by_label[0];
  std::ranges::sort(negatives);
  double halves = 0;
  for (const double score : by_label[1]) {
    const auto [first, last] = std::equal_range(negatives.begin(), negatives.end(), score);
    halves += static_cast<double>((first - negatives.begin()) + (last - negatives.begin()));
  }
  return halves / 2 / static_cast<double>(negatives.size() * by_label[1].size());
}

Interval share_interval(double share, double cases) {
  constexpr double z = 1.959963984540054;
  const double pull = z * z / cases;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {std::max(0.0, centre - margin), std::min(1.0, centre + margin)};
}

Vector learn_baseline(std::span<const LabelledPair* const> pairs, Range cues) {
  Index moves = 0;
  for (const LabelledPair* labelled : pairs) moves += labelled->pair.moves();
  Matrix design(moves, cues.size() + 1);
  Array labels(moves);
  Index row = 0;
  for (const LabelledPair* labelled : pairs) {
    design.middleRows(row, labelled->pair.moves()) = design_of(labelled->pair, cues);
    for (const bool interacting : labelled->interacting) labels[row++] = interacting ? 1 : 0;
  }
  const Array shares = labels / (2 * labels.sum()) + (1 - labels) / (2 * (1 - labels).sum());

  // Newton's method. A slight penalty, in each cue's own units, bounds separable classes.
  Vector penalty(design.cols());
  for (Index i = 0; i < penalty.size(); ++i)
    penalty[i] = 1e-4 * (design.col(i).array() - design.col(i).mean()).square().mean() + 1e-12;
  Vector weights = Vector::Zero(design.cols());
  const auto loss = [&](const Vector& some) {
    const Array margins = Vector(design * some).array() * (1 - 2 * labels);
    return (shares * (margins.max(0) + (-margins.abs()).exp().log1p())).sum() +
           penalty.dot(some.cwiseAbs2()) / 2;
  };
  for (int iteration = 0; iteration < 50; ++iteration) {
    const Array chances = logistic(design * weights);
    const Vector errors = shares * (chances - labels);
    const Vector roots = (shares * chances * (1 - chances)).sqrt();
    Matrix curvature = gram(roots.asDiagonal() * design);
    curvature.diagonal() += penalty;
    const Matrix whitener =
        solve_lower(cholesky(curvature), Matrix::Identity(design.cols(), design.cols()));
    const Vector slope = design.transpose() * errors + penalty.cwiseProduct(weights);
    Vector change = gram(whitener) * slope;
    if (change.dot(slope) < 1e-12) break;
    for (const double before = loss(weights); loss(weights - change) > before;) change /= 2;
    weights -= change;
  }
  return weights;
}

Vector apply_baseline(const Vector& weights, const Pair& pair, Range cues) {
  return logistic(design_of(pair, cues) * weights);
}

}  // namespace gyrus::agents
