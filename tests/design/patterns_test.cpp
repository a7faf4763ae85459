#include "gyrus/design/patterns.hpp"

#include <gmock/gmock.h>

#include <numbers>

#include "gyrus/design/cleaning.hpp"
#include "gyrus/design/stability.hpp"
#include "support/numerics.hpp"

namespace gyrus::test {
namespace {

using testing::ElementsAre;

TEST(Patterns, TheHighPassRemovesSlowWavesAndKeepsFastOnes) {
  const Matrix drifts = design::drift_basis(600, 2, 190);
  const auto share_left = [&](double period) {
    const Array wave = (Array::LinSpaced(600, 1, 600) * 2 * std::numbers::pi / period).sin();
    const Vector centred = wave - wave.mean();
    return (centred - drifts * (drifts.transpose() * centred)).norm() / centred.norm();
  };
  EXPECT_LT(share_left(400), 0.01);
  EXPECT_GT(share_left(40), 0.98);
}

TEST(Patterns, VoxelsWithNoVarianceOrNoBaselineCannotBeAnalysed) {
  design::RawResponses raw = 50 + Generator(1).normal(40, 4).array();
  raw.col(1).setConstant(0.3);
  raw.col(2) -= 100;
  raw(7, 3) = NAN;
  const design::PatternRecipe recipe{{{0, 40}}, {{0, 1, 2}}, false, {{0, 3}, {10, 14}}};
  design::Cleaner cleaner;
  cleaner.add_run(design::drift_basis(40, 1, 30), {});
  cleaner.apply(raw);
  Tile patterns(2, 4);
  const Array offsets = design::make_patterns(raw, recipe, patterns);
  EXPECT_NEAR(patterns(0, 0) + offsets[0], 0, 1e-6);
  EXPECT_TRUE(offsets.tail(3).isNaN().all());
  EXPECT_TRUE(patterns.rightCols(3).isZero(0));
}

TEST(Patterns, RepetitionsFollowTheOrderOfTheRowsGiven) {
  const design::Repeats repeats = design::arrange_repeats({5, 4, 3, 2, 1}, {0, 0, 1, 0, 1, 1}, 2);
  EXPECT_THAT(Indices(repeats.data(), repeats.data() + repeats.size()), ElementsAre(3, 1, 5, 4));
  EXPECT_THAT(design::most_stable(Eigen::Array4f(1, 3, 1, 1), 2), ElementsAre(0, 1));
}

}  // namespace
}  // namespace gyrus::test
