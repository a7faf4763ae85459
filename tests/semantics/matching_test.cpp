#include "gyrus/semantics/matching.hpp"

#include <Eigen/Cholesky>

#include "gyrus/design/stability.hpp"
#include "gyrus/semantics/composition.hpp"
#include "gyrus/semantics/in_sample.hpp"
#include "support/numerics.hpp"

namespace gyrus::semantics {
namespace {

/// Refits ridge without the pair, and matches its predictions to the rows of `shown`.
double score_by_refit(const Matrix& x, const Matrix& y, double penalty, Pair pair,
                      const Matrix& shown) {
  Indices rows = indices_in({0, x.rows()});
  std::erase_if(rows, [&](Index row) { return row == pair.first || row == pair.second; });
  const Matrix centred = x.rowwise() - RowVector(x(rows, Eigen::all).colwise().mean());
  const RowVector mean = y(rows, Eigen::all).colwise().mean();
  const Matrix training = centred(rows, Eigen::all);
  const Matrix weights = (gram(training) + penalty * Matrix::Identity(x.cols(), x.cols()))
                             .llt()
                             .solve(training.transpose() * Matrix(y(rows, Eigen::all)));
  const Matrix predicted = Matrix(centred(Indices{pair.first, pair.second}, Eigen::all)) * weights;
  const Matrix cosines = Matrix(predicted.rowwise().normalized()) *
                         Matrix(Matrix(shown.rowwise() - mean).rowwise().normalized()).transpose();
  return cosines.trace() > cosines(0, 1) + cosines(1, 0) ? 1 : 0;
}

TEST(Matching, AgreesWithRefitsForAnyOrderAndPattern) {
  constexpr Index phrases = 9;
  for (const Index width : {2, 7, 30}) {
    test::Generator random(width);
    const Matrix x = random.normal(phrases, width).array() + 2;
    Matrix y = random.normal(2 * phrases, 20);
    y.topRows(phrases) += 0.2 * x * random.normal(width, 20);
    y.rowwise() -= RowVector(y.topRows(phrases).colwise().mean());
    const Matrix residuals = residual_maker(x, 0.7);
    const Matrix products = kernel(y);
    const std::vector<Pair> pairs = all_pairs(phrases);
    const std::vector<Indices> orders{indices_in({0, phrases}), {4, 8, 0, 2, 1, 7, 3, 6, 5}};
    std::vector<Indices> stand_ins(phrases);
    for (Index i = 0; i < phrases; ++i) stand_ins[i] = {phrases + i};
    Matrix scores = Matrix::Zero(y.rows(), y.rows());
    Matcher(residuals, products, pairs).add_scores_of(stand_ins, scores);

    Vector sums = Vector::Zero(2);
    for (const Pair& pair : pairs) {
      const auto refit = [&](const Indices& order, Index shift) {
        return score_by_refit(x(order, Eigen::all), y.topRows(phrases), 0.7, pair,
                              y(Indices{shift + pair.first, shift + pair.second}, Eigen::all));
      };
      const Eigen::Vector2d expected(refit(orders[0], 0), refit(orders[1], 0));
      sums += expected;
      EXPECT_EQ(Matcher(residuals, products, {&pair, 1}).summed_scores(orders), expected);
      EXPECT_EQ(scores(phrases + pair.first, phrases + pair.second), refit(orders[0], phrases));
    }
    EXPECT_EQ(Matcher(residuals, products, pairs).summed_scores(orders), sums);
  }
}

TEST(Matching, PhrasesWithTheSameFeaturesTie) {
  test::Generator random(1);
  Matrix x = random.normal(8, 3);
  x.row(1) = x.row(0);
  Matrix y = random.normal(8, 10);
  y.rowwise() -= RowVector(y.colwise().mean());
  const std::vector<Pair> pairs{{0, 1}};
  const std::vector<Indices> orders{indices_in({0, 8})};
  EXPECT_EQ(Matcher(residual_maker(x, 1), kernel(y), pairs).summed_scores(orders)[0], 0.5);
}

TEST(Matching, VoxelsChosenAmongTheContendersAreThoseOfEachTrainingSet) {
  for (const Index items : {5, 12, 40}) {
    test::Generator random(items);
    Tile patterns = random.normal(3 * items, 1003).cast<float>();
    patterns.leftCols(100) += random.normal(items, 100).replicate(3, 1).cast<float>();
    patterns.middleCols(90, 200) = patterns.middleCols(90, 200).array().cube();  // outliers
    patterns.rightCols(50) = patterns.leftCols(50);                              // ties
    patterns.col(400).head(items).setZero();
    const design::Repeats repeats = design::Repeats::NullaryExpr(
        3, items, [&](Index k, Index item) { return k * items + item; });
    const design::Stability stability(patterns, repeats);
    const Eigen::ArrayXf bounds = stability.upper_bounds(2);
    for (const Index count : {41, 1001}) {
      const design::StableVoxels stable(stability, count, 2);
      for (const auto [first, second] : all_pairs(items)) {
        const Eigen::ArrayXf scores = stability.without({first, second});
        ASSERT_TRUE((scores <= bounds).all());
        ASSERT_EQ(stable.without({first, second}), design::most_stable(scores, count));
      }
    }
  }
}

TEST(InSample, ChanceIsTheMeanOverAllOrders) {
  test::Generator random(3);
  const InSampleFit fit(random.normal(6, 2));
  const Matrix products = kernel(random.normal(6, 4));
  Indices order = indices_in({0, 6});
  double sum = 0;
  do {
    sum += fit.r2(products, order);
  } while (std::ranges::next_permutation(order).found);
  EXPECT_NEAR(sum / 720, 2.0 / 5, 1e-12);
  EXPECT_EQ(fit.chance(), 2.0 / 5);
}

TEST(Composition, DilationStretchesOnlyAlongTheModifier) {
  const Constituents words{Matrix{{2, 0}, {0, 0}}, Matrix{{1, 5}, {3, 4}}, {1}};
  EXPECT_EQ(dilation(words, 3), (Matrix{{3, 5}, {3, 4}}));
  EXPECT_EQ(product(words), (Matrix{{2, 0}, {3, 4}}));
  EXPECT_EQ(weighted_sum(words, 0.75), (Matrix{{1.75, 1.25}, {3, 4}}));
}

}  // namespace
}  // namespace gyrus::semantics
