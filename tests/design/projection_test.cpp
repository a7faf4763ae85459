#include "gyrus/design/projection.hpp"

#include <gtest/gtest.h>

#include "gyrus/core/random.hpp"

namespace gyrus::design {
namespace {

TEST(SparseProjection, KeepsDistancesHoweverTheInputsAreStreamed) {
  constexpr Index samples = 12;
  constexpr Index inputs = 10'000;
  RandomStream random(1, "values");
  const Matrix x = Matrix::NullaryExpr(samples, inputs, [&] { return random.normal(); });
  const Index outputs = lemma_dimensions(samples);
  const SparseProjection projection(3, inputs, outputs);

  Matrix whole = Matrix::Zero(samples, outputs);
  Matrix streamed = whole;
  projection.add({0, inputs}, x, whole);
  for (const Range some : split_by_length({0, inputs}, 777))
    projection.add(some, x.middleCols(some.begin, some.size()), streamed);
  EXPECT_EQ(whole, streamed);
  for (Index i = 1; i < samples; ++i) {
    EXPECT_NEAR((whole.row(i) - whole.row(0)).squaredNorm() / (x.row(i) - x.row(0)).squaredNorm(),
                1, 0.1);
  }
}

TEST(SparseProjection, HasTheDimensionsThatScikitLearnGives) {
  EXPECT_EQ(lemma_dimensions(250), 4732);
}

}  // namespace
}  // namespace gyrus::design
