#include <gmock/gmock.h>

#include <set>

#include "gyrus/stats/p_values.hpp"
#include "gyrus/stats/rates.hpp"
#include "gyrus/stats/remainder.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "support/numerics.hpp"

namespace gyrus::test {
namespace {

stats::Sampling series(const Indices& lengths) {
  const std::vector<Range> runs = ranges_of_lengths(lengths);
  return {runs, 1.5, stats::time_blocks(runs)};
}

stats::Tally tally_of(const stats::Contrast& contrast, const Matrix& y, Index draws) {
  const stats::Blocks& blocks = contrast.sampling().blocks;
  stats::SignOperators signs(device(), {1, blocks.count(), draws}, blocks);
  stats::ScoreStatistic statistic(device(), contrast, contrast.noise_of(y), signs);
  statistic.load(compute::padded(y.cast<float>()));
  return stats::tally_draws(device(), statistic, {0, draws}, y.cols());
}

TEST(Blocks, StayInsideRunsAndKeepRepeatsTogether) {
  for (const auto& [samples, count] : {std::pair{152, 38}, {600, 40}, {1920, 64}, {9000, 100}}) {
    EXPECT_EQ(series({samples}).blocks.count(), count);
  }
  const stats::Blocks two = series({946, 1030}).blocks;
  EXPECT_EQ(two.ranges[31].end, 946);
  EXPECT_EQ(std::ranges::count(two.touches_next, false), 2);
  const stats::Blocks trials = stats::trial_blocks({0, 1, 2, 1, 0});
  EXPECT_THAT(trials.order, testing::ElementsAre(0, 4, 1, 3, 2));
  EXPECT_EQ(trials.ranges, ranges_of_lengths({2, 2, 1}));
}

TEST(SignFlips, DependOnTheDrawAloneAndAreEnumeratedWhenFew) {
  const stats::SignFlips many(7, 100, 4000);
  EXPECT_EQ(many.signs({0, 4000}).bottomRows(10), many.signs({3990, 4000}));
  const Matrix signs = many.signs({0, 4000}).cast<double>();
  EXPECT_LT(distance(gram(signs) / 4000, Matrix::Identity(100, 100)), 0.08);

  const stats::SignFlips few(7, 6, 1000);
  ASSERT_EQ(few.count(), 31);
  const Tile patterns = few.signs({0, 31});
  std::set<std::vector<float>> distinct{std::vector<float>(6, 1)};
  for (const auto& row : patterns.rowwise()) distinct.emplace(row.begin(), row.end());
  EXPECT_EQ(distinct.size(), 32);
  EXPECT_TRUE(patterns.col(0).isOnes());
}

TEST(Autoregression, IsRecoveredDespiteManyRegressorsAndWhitensExactly) {
  Generator random(1);
  const std::vector<Range> runs{{0, 90}, {90, 200}};
  const stats::Autoregression truth{0.6, -0.3};
  const Matrix whiten = stats::Whitener(truth, runs).apply(Matrix::Identity(200, 200));
  const Matrix colour = solve_lower(whiten, Matrix::Identity(200, 200));
  const Matrix covariance = kernel(colour);
  EXPECT_LT(distance(covariance.diagonal(), Vector::Constant(200, covariance(0, 0))), 1e-12);
  EXPECT_NEAR(covariance(91, 90) / covariance(0, 0), truth.first, 1e-12);
  EXPECT_EQ(covariance(90, 89), 0);

  const Matrix basis = principal_axes(random.normal(200, 60, 0.8)).vectors;
  const stats::Autoregression found =
      stats::fit_autoregression(basis, colour * random.normal(200, 400), runs);
  EXPECT_NEAR(found.first, truth.first, 0.015);
  EXPECT_NEAR(found.second, truth.second, 0.015);
}

TEST(ScoreStatistic, MatchesItsDefinitionForNarrowAndWideBands) {
  for (const Index width : {1, 3, 40}) {
    Generator random(width);
    const stats::Sampling sampling = series({130, 110});
    const stats::Blocks& blocks = sampling.blocks;
    const design::Features features{random.normal(240, 5 + width, 0.8),
                                    ranges_of_lengths({5, width})};
    Matrix y = random.normal(240, 200, 0.5);
    y.middleCols(20, 30) = random.normal(240, 30, 0.85);
    y.row(77) *= 5;
    const stats::Contrast tested(features, indices_in(features.bands[1]), sampling);
    const stats::SubjectNoise noise = tested.noise_of(y);
    const stats::WhitenedContrast typical = tested.whitened(noise, 0);
    const auto residuals = [&](const stats::WhitenedContrast& of, const Matrix& x) -> Matrix {
      return x - of.others_unwhitened * (of.others.transpose() * of.whitener.apply(x));
    };
    const std::vector<int> kinds = noise.kinds_of(residuals(typical, y).cast<float>());
    EXPECT_GE(std::count_if(&kinds[20], &kinds[50], [](int kind) { return kind > 0; }), 27);
    EXPECT_LT(noise.weights()[77], 0.4);
    EXPECT_LE((noise.weights().array() < 1).count(), 3);
    std::map<int, stats::WhitenedContrast> of_kinds;
    for (const int kind : std::set(kinds.begin(), kinds.end()))
      of_kinds.emplace(kind, tested.whitened(noise, kind));
    constexpr Index draws = 500;
    const Matrix signs =
        stats::SignFlips(1, blocks.count(), draws).signs({0, draws}).cast<double>();

    Vector observed(y.cols());
    Matrix null(draws, y.cols());
    for (Index voxel = 0; voxel < y.cols(); ++voxel) {
      const stats::WhitenedContrast& contrast = of_kinds.at(kinds[voxel]);
      const Vector raw = residuals(contrast, y.col(voxel));
      const Vector residual = contrast.whitener.apply(raw);
      Matrix scores(blocks.count(), contrast.own.cols());
      for (Index i = 0; i < blocks.count(); ++i) {
        const Indices rows = indices_in(blocks.ranges[i]);
        scores.row(i) =
            Vector(residual(rows)).transpose() * Matrix(contrast.inflated(rows, Eigen::all));
      }
      observed[voxel] = (contrast.own.transpose() * residual).squaredNorm();
      null.col(voxel) = (signs * scores).rowwise().squaredNorm();
      for (Index i = 0; i < blocks.count(); ++i) {
        if (!blocks.touches_next[i]) continue;
        const double near = 2 * scores.row(i).dot(scores.row(i + 1));
        observed[voxel] -= near;
        null.col(voxel) -= near * signs.col(i).cwiseProduct(signs.col(i + 1));
      }
      const double scale =
          0.7 * scores.squaredNorm() + 0.3 * contrast.to_variance.dot(raw.cwiseAbs2());
      observed[voxel] /= scale;
      null.col(voxel) /= scale;
    }

    const stats::Tally tally = tally_of(tested, y, draws);
    EXPECT_LT(distance(tally.observed.cast<double>(), observed), 1e-4);
    EXPECT_LT(distance(tally.maxima.cast<double>(), null.rowwise().maxCoeff()), 1e-4);
    for (Index voxel = 0; voxel < y.cols(); ++voxel) {
      EXPECT_GE(tally.reached[voxel], (null.col(voxel).array() >= observed[voxel] + 1e-5).count());
      EXPECT_LE(tally.reached[voxel], (null.col(voxel).array() >= observed[voxel] - 1e-5).count());
    }
    EXPECT_TRUE((tally.maxima == tally_of(tested, y, draws).maxima).all());
  }
}

TEST(ScoreStatistic, HoldsItsLevelForACorrelatedBandThatAddsNothing) {
  constexpr Index sets = 12;
  double rate = 0;
  for (Index seed = 0; seed < sets; ++seed) {
    Generator random(seed);
    const stats::Sampling sampling = series({1200});
    design::Features features{random.normal(1200, 101, 0.8), ranges_of_lengths({100, 1})};
    const Vector cause = features.values.leftCols(100) * random.normal(100, 1) / 10;
    features.values.col(100) = 0.8 * cause + 0.6 * features.values.col(100);
    const Matrix y = random.normal(1200, 500, 0.5).colwise() + 0.6 * cause;
    const stats::Contrast contrast(features, {100}, sampling);
    rate +=
        (stats::p_values(tally_of(contrast, y, 199)).uncorrected <= 0.05).cast<double>().mean() /
        sets;
  }
  EXPECT_NEAR(rate, 0.05, 0.012);
}

TEST(Contrast, KnowsWhatCannotBeTested) {
  const stats::Sampling sampling = series({400});
  design::Features features{Generator(1).normal(400, 304), ranges_of_lengths({300, 1, 1, 1, 1})};
  features.values.col(301).setZero();
  for (const Index onset : {50, 170, 320}) features.values.col(301).segment(onset, 4).setOnes();
  features.values.col(303) = 3 * features.values.col(302).array() + 1;
  const auto contrast = [&](const Indices& tested) {
    return stats::Contrast(features, tested, sampling);
  };
  EXPECT_GT(contrast({300}).effective_blocks(), stats::least_effective_blocks);
  EXPECT_LT(contrast({301}).effective_blocks(), stats::least_effective_blocks);
  EXPECT_EQ(contrast({303}).effective_blocks(), 0);
  EXPECT_FALSE(contrast({300}).removes_all_others());
  EXPECT_TRUE(contrast(indices_in({0, 300})).removes_all_others());
}

TEST(Contrast, ScoresWhatWideBandsDriveAsNothingOnAverage) {
  const stats::Sampling sampling = series({160});
  Generator random(1);
  design::Features features{random.normal(160, 551, 0.8), ranges_of_lengths({300, 250, 1})};
  const Matrix scaled = design::centred_by_rows(features.values, indices_in({0, 160}), true);
  for (const Range band : {features.bands[0], features.bands[1]}) {
    Array cosines(30);
    for (double& cosine : cosines) {
      const Vector drive =
          scaled.middleCols(band.begin, band.size()) * random.normal(band.size(), 1);
      features.values.col(550) = drive;
      const stats::Contrast contrast(features, {550}, sampling);
      const auto white = contrast.whitened(stats::SubjectNoise(contrast.others()), 0);
      const Vector left = drive - white.others * (white.others.transpose() * drive);
      cosine = (white.own.transpose() * left).norm() / left.norm() / white.own.norm();
    }
    // A column that is the drive itself does no better than chance, about 1 / sqrt(140) times 1.4.
    EXPECT_LT(cosines.mean(), 0.17);
  }
}

TEST(Remainder, KeepsVariancesAndCorrelationsButLosesTheRest) {
  const stats::Sampling sampling = series({300, 300});
  Generator random(2);
  design::Features features{random.normal(600, 8, 0.8), ranges_of_lengths({6, 2})};
  features.values.col(6) += features.values.col(0);
  const stats::Contrast contrast(features, {6, 7}, sampling);
  const stats::Remainder remainder(features, {6, 7}, contrast, {});
  const Matrix& before = features.values;
  const Tile signs = stats::SignFlips(1, sampling.blocks.count(), 1).signs({0, 1});
  for (const Matrix& after : {remainder.flipped(signs).values, remainder.moved(1, 0).values}) {
    EXPECT_EQ(after.leftCols(6), before.leftCols(6));
    EXPECT_NEAR(after.col(6).dot(after.col(0)) / after.col(0).squaredNorm(), 1, 0.25);
    EXPECT_NEAR(after.col(7).norm() / before.col(7).norm(), 1, 0.2);
    EXPECT_LT(std::abs(after.col(7).normalized().dot(before.col(7).normalized())), 0.5);
    EXPECT_NEAR(after.col(7).head(599).dot(after.col(7).tail(599)) / after.col(7).squaredNorm(),
                0.8, 0.07);
  }
}

TEST(Rates, HaveWilsonsIntervalForCoinFlips) {
  Array flips = Array::Zero(100);
  flips.head(5).setOnes();
  const stats::Rate rate = stats::mean_rate(flips);
  EXPECT_NEAR(rate.low, 0.02154, 1e-5);
  EXPECT_NEAR(rate.high, 0.11175, 1e-5);
  EXPECT_LT(stats::mean_rate(0.0475 + 0.05 * flips).high, 0.053);
}

TEST(SumStatistic, ReachesTheFloorOnlyWhereEveryBlockGains) {
  const stats::Blocks blocks = stats::trial_blocks(indices_in({0, 8}));
  Tile terms = Tile::Ones(8, 3);
  terms(5, 1) = -0.5;
  terms.col(2).setZero();
  stats::SignOperators signs(device(), {1, 8, 1000}, blocks);
  stats::SumStatistic statistic(device(), terms, signs);
  const stats::PValues p = stats::p_values(stats::tally_draws(device(), statistic, {0, 127}, 3));
  EXPECT_EQ(p.uncorrected[0], 1.0 / 128);
  EXPECT_EQ(p.uncorrected[1], 2.0 / 128);
  EXPECT_TRUE(std::isnan(p.uncorrected[2]) && std::isnan(p.family_wise[2]));
}

TEST(FalseDiscoveryRates, StepUpAndSkipNaN) {
  const Array q = stats::false_discovery_rates((Array(5) << 0.04, NAN, 0.01, 0.03, 0.8).finished());
  EXPECT_TRUE(std::isnan(q[1]));
  EXPECT_LT(distance(q(Indices{0, 2, 3, 4}), Eigen::Vector4d(0.16 / 3, 0.04, 0.16 / 3, 0.8)),
            1e-15);
}

}  // namespace
}  // namespace gyrus::test
