#include "gyrus/agents/fields.hpp"

#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "support/properties.hpp"

namespace gyrus::test {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;

Matrix random_walk(Index steps, RandomStream& random) {
  Matrix track(steps, 2);
  for (Index i = 0; i < track.size(); ++i)
    track(i) = (i % steps > 0 ? track(i - 1) : 0) + random.normal();
  return track;
}

agents::FieldModel small_model(RandomStream& random) {
  std::vector<agents::LabelledPair> pairs;
  std::vector<const agents::LabelledPair*> training;
  pairs.reserve(6);
  for (int i = 0; i < 6; ++i) {
    pairs.push_back(
        {{random_walk(9, random), random_walk(9, random), 1}, std::vector(8, i % 2 == 0)});
    training.push_back(&pairs.back());
  }
  return agents::learn_fields(training, 2, 3, random);
}

double gaussian(const Vector2d& x, const Matrix2d& covariance) {
  return std::exp(-x.dot(covariance.inverse() * x) / 2) / 2 / std::numbers::pi /
         std::sqrt(covariance.determinant());
}

/// Of the moves and these states, of which 2 is no interaction.
double joint_density(const agents::FieldModel& model, const agents::Pair& pair,
                     const Indices& states) {
  double density = 1;
  for (Index move = 0; move < std::ssize(states); ++move) {
    const Index now = states[move];
    const Index last = move == 0 ? 2 : states[move - 1];
    density *= move == 0 ? 0.5 : (now == 2) == (last == 2) ? 1 - model.switching : model.switching;
    const Vector2d x = pair.seen.block<2, 1>(0, move);
    if (now == 2) {
      density *= std::exp(model.distances.log_density(x.norm()) +
                          model.speeds.log_density(pair.other.col(move).norm()));
      continue;
    }
    const agents::Field& field = model.fields[now];
    density *=
        (last == 2 ? model.frequencies[now] : model.transitions(last, now)) *
        gaussian(x - field.centre, field.spread) *
        gaussian(pair.seen.block<2, 1>(2, move) - field.slope * x - field.drift, field.noise);
  }
  return density;
}

TEST(Fields, FilterAndParseAgreeWithAllPaths) {
  expect_always(
      [] {
        RandomStream random(draw(0, 100'000), "fields");
        const agents::FieldModel model(small_model(random).parameters());
        const Index moves = draw(1, 6);
        const agents::Pair pair(random_walk(moves + 1, random), random_walk(moves + 1, random), 1);
        Vector ends = Vector::Zero(3);
        std::pair<double, Indices> best;
        for (Index path = 0; path < std::lround(std::pow(3, moves)); ++path) {
          Indices states;
          for (Index rest = path; std::ssize(states) < moves; rest /= 3) states.push_back(rest % 3);
          const double density = joint_density(model, pair, states);
          ends[states.back()] += density;
          best = std::max(best, {density, states});
        }
        std::ranges::replace(best.second, 2, -1);
        RC_ASSERT((agents::filter(model, pair).col(moves - 1) - ends / ends.sum()).norm() < 1e-9);
        RC_ASSERT(agents::parse(model, pair) == best.second);
      },
      50);
}

TEST(Fields, APairLooksTheSameFromAnywhere) {
  expect_always([] {
    RandomStream random(draw(0, 100'000), "frame");
    Matrix first = random_walk(6, random);
    first.row(draw(0, 2) * 2) = first.row(1);
    const Matrix second = random_walk(6, random);
    const double angle = 7 * random.uniform();
    const Matrix2d turn{{std::cos(angle), std::sin(angle)}, {-std::sin(angle), std::cos(angle)}};
    const auto moved = [&](const Matrix& track) {
      return Matrix(track.lazyProduct(turn).array() + 40);
    };
    const agents::Pair pair(first, second, 0.5);
    RC_ASSERT((agents::Pair(moved(first), moved(second), 0.5).seen - pair.seen).norm() < 1e-8);
  });
}

TEST(Fields, RingsHoldTheirSharesOfTheDensity) {
  RandomStream random(1, "rings");
  std::vector<double> radii(500);
  for (std::size_t i = 100; i < radii.size(); ++i) radii[i] = std::exp(random.normal());
  const agents::Rings rings = agents::Rings::of(radii);
  for (const double share : {0.1, 0.5, 0.9, 0.999}) {
    const double step = rings.quantile(share) / 200'000;
    double mass = 0;
    for (int i = 0; i < 200'000; ++i) {
      const double radius = (i + 0.5) * step;
      mass += 2 * std::numbers::pi * radius * step * std::exp(rings.log_density(radius));
    }
    EXPECT_NEAR(mass, share, 1e-3);
  }
}

}  // namespace
}  // namespace gyrus::test
