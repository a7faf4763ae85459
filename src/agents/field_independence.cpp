#include <cmath>
#include <numbers>
#include <numeric>

#include "field_chain.hpp"

namespace gyrus::agents {
namespace {

double root_mean_square(const std::vector<double>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

struct FreeMotion {
  std::vector<double> distances;
  std::vector<double> speeds;
  double products = 0;  ///< of successive velocities
  double squares = 0;

  void add_velocities(const Pair& pair, Index move) {
    for (const Matrix* velocities : {&pair.own, &pair.other}) {
      speeds.push_back(velocities->col(move).norm());
      if (move == 0) continue;
      products += velocities->col(move).dot(velocities->col(move - 1));
      squares += velocities->middleCols(move - 1, 2).squaredNorm() / 2;
    }
  }
};

}  // namespace

Rings Rings::of(std::vector<double> radii) {
  std::ranges::sort(radii);
  const double thinnest = std::max(1e-12, root_mean_square(radii) / 20);
  Matrix table = Matrix::Zero(2, count);
  auto inner = radii.begin();
  for (Index ring = 0; ring < count; ++ring) {
    auto outer = radii.end();
    if (ring + 1 < count) {
      // The last ring's tail is heavy, so it gets only the few farthest.
      const Index rank = std::ssize(radii) * 99 * (ring + 1) / (100 * (count - 1));
      table(0, ring + 1) = std::max(radii[rank], table(0, ring) + thinnest);
      outer = std::lower_bound(inner, radii.end(), table(0, ring + 1));
    }
    table(1, ring) =
        static_cast<double>(outer - inner + 1) / static_cast<double>(std::ssize(radii) + count);
    inner = outer;
  }
  return Rings(table);
}

double Rings::log_density(double radius) const {
  Index ring = 0;
  while (ring + 1 < count && radius >= table_(0, ring + 1)) ++ring;
  const auto disc = [](double edge) { return std::numbers::pi * edge * edge; };
  const double inside = disc(table_(0, ring));
  return std::log(table_(1, ring) * (ring + 1 < count ? 1 / (disc(table_(0, ring + 1)) - inside)
                                                      : inside / disc(radius) / disc(radius)));
}

double Rings::quantile(double share) const {
  Index ring = 0;
  for (; ring + 1 < count && share >= table_(1, ring); ++ring) share -= table_(1, ring);
  const double within = share / table_(1, ring);
  const double inner = table_(0, ring);
  if (ring + 1 == count) return inner / std::sqrt(std::max(1 - within, 1e-12));
  return std::sqrt(std::lerp(inner * inner, table_(0, ring + 1) * table_(0, ring + 1), within));
}

void learn_independence(std::span<const LabelledPair* const> pairs, FieldModel& model) {
  FreeMotion motion;
  // Each clip counts as one change of label more: whatever it shows began at some time.
  double changes = 0;
  double moves = 0;
  for (const LabelledPair* labelled : pairs) {
    const Pair& pair = labelled->pair;
    for (Index move = 0; move < pair.moves(); ++move, ++moves) {
      if (move == 0 || labelled->interacting[move] != labelled->interacting[move - 1]) ++changes;
      if (labelled->interacting[move]) continue;
      motion.add_velocities(pair, move);
      motion.distances.push_back(pair.seen.col(move).head(2).norm());
    }
  }
  model.switching = std::min(0.5, changes / moves);
  model.distances = Rings::of(motion.distances);
  model.speeds = Rings::of(motion.speeds);
  model.inertia = motion.squares > 0 ? motion.products / motion.squares : 0;
}

}  // namespace gyrus::agents
