#include <gmock/gmock.h>

#include "gyrus/design/features.hpp"
#include "gyrus/design/folds.hpp"
#include "gyrus/design/responses.hpp"
#include "support/numerics.hpp"

namespace gyrus::test {
namespace {

using testing::ElementsAre;

TEST(Folds, CutAsKFoldDoesWithAGapInSampleNumbers) {
  const auto folds = design::make_nested_splits({{0, 11}}, {3, 1}, {2, 1});
  EXPECT_THAT(folds[0].outer.held_out, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(folds[2].outer.held_out, ElementsAre(8, 9, 10));
  EXPECT_THAT(folds[1].outer.fit, ElementsAre(0, 1, 2, 9, 10));
  EXPECT_THAT(folds[1].inner[0].held_out, ElementsAre(0, 1, 2));
  EXPECT_THAT(folds[1].inner[0].fit, ElementsAre(9, 10));
}

TEST(Folds, HoldOutEachSampleOnceAndNeverTrainNearIt) {
  for (Index seed = 0; seed < 50; ++seed) {
    Generator random(seed);
    const auto runs =
        ranges_of_lengths({random.integer(9, 40), random.integer(9, 40), random.integer(9, 40)});
    const design::SplitRule rule{seed % 2 == 0 ? std::nullopt : std::optional(random.integer(2, 6)),
                                 random.integer(0, 3)};
    Indices held_out;
    for (const design::NestedSplit& fold : design::make_nested_splits(runs, rule, rule)) {
      held_out.insert(held_out.end(), fold.outer.held_out.begin(), fold.outer.held_out.end());
      for (const design::Split& inner : fold.inner) {
        for (const Index row : inner.fit) {
          for (const Indices* unseen : {&fold.outer.held_out, &inner.held_out}) {
            for (const Index other : *unseen) ASSERT_GT(std::abs(row - other), rule.gap) << seed;
          }
        }
      }
    }
    EXPECT_EQ(held_out, indices_in({0, runs.back().end}));
  }
}

TEST(Delays, StopAtRunEdges) {
  const Matrix delayed =
      design::with_delays(Vector::LinSpaced(5, 1, 5), {1, -1, 9}, {{0, 3}, {3, 5}});
  EXPECT_EQ(delayed.transpose(),
            (Matrix(3, 5) << 0, 1, 2, 0, 4, 2, 3, 0, 5, 0, 0, 0, 0, 0, 0).finished());
}

TEST(Features, AreScaledByTheGivenRowsAlone) {
  const Matrix values = (Matrix(3, 2) << 1, 0.1, 5, 0.1, 9, 7).finished();
  EXPECT_EQ(design::centred_by_rows(values, {0, 1}, true),
            (Matrix(3, 2) << -1, 0, 1, 0, 3, 0).finished());
  EXPECT_EQ(design::centred_by_rows(values, {0, 1}, false).col(0), Eigen::Vector3d(-2, 2, 6));
}

TEST(Responses, AreScoredPerRunAndUnusableVoxelsAreMarked) {
  design::RawResponses raw(4, 4);
  raw << 1e9 + 1, 0.1, 1, 1, 1e9 + 3, 0.1, NAN, 2, 20, 1, 2, INFINITY, 10, 2, 3, 1;
  Tile clean(4, 4);
  const Array offsets = design::clean_responses(raw, {{0, 2}, {2, 4}}, true, clean);
  EXPECT_EQ(clean.col(0), Eigen::Vector4f(-1, 1, 1, -1));
  EXPECT_EQ(offsets[0], 0);
  EXPECT_TRUE(offsets.tail(3).isNaN().all());
  EXPECT_TRUE(clean.rightCols(3).isZero(0));
  EXPECT_DOUBLE_EQ(design::clean_responses(raw, {{0, 2}, {2, 4}}, false, clean)[1], 0.8);
}

}  // namespace
}  // namespace gyrus::test
