#include "gyrus/ridge/problem.hpp"

#include <cmath>

#include "gyrus/core/linalg.hpp"
#include "gyrus/core/random.hpp"

namespace gyrus::ridge {
namespace {

constexpr Index default_alpha_count = 20;

}  // namespace

Index Problem::alpha_count() const {
  return alphas.empty() ? default_alpha_count : std::ssize(alphas);
}

Matrix draw_candidates(Index count, Index bands, std::uint64_t seed) {
  Matrix candidates = Matrix::Ones(bands == 1 ? 1 : count, bands);
  for (Index row = 1; row < candidates.rows(); ++row) {
    RandomStream random(seed, "candidates", row);
    const double unevenness = std::exp2(row % 3);
    for (double& weight : candidates.row(row)) {
      weight = std::pow(-std::log(random.uniform()), unevenness);
    }
  }
  return candidates.rowwise().sum().cwiseInverse().asDiagonal() * candidates;
}

std::vector<double> alphas_for_spectrum(const Vector& eigenvalues) {
  const Index rank = numerical_rank(eigenvalues);
  const double largest = rank > 0 ? eigenvalues.maxCoeff() : 1;
  const double smallest = rank > 0 ? eigenvalues.tail(rank).minCoeff() : 1;
  // Even steps where shrinkage changes most, and one long step beyond each end.
  const double top = 30 * largest;
  const double bottom = std::max(smallest / 30, 1e-7 * largest);
  constexpr Index steps = default_alpha_count - 3;
  std::vector<double> alphas{100 * top};
  for (Index step = 0; step <= steps; ++step) {
    alphas.push_back(top * std::pow(bottom / top, static_cast<double>(step) / steps));
  }
  alphas.push_back(bottom / 100);
  return alphas;
}

}  // namespace gyrus::ridge
