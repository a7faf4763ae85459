#include "gyrus/stats/glm.hpp"

#include <Eigen/Dense>

#include "gyrus/stats/glm_flips.hpp"
#include "support/numerics.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

compute::Device& host() {
  static const auto cpu = compute::make_cpu_device();
  return *cpu;
}

Matrix with_constant(Matrix nuisance) {
  nuisance.col(0).setOnes();
  return nuisance;
}

/// The effect and its variance, from the inverse of the noise's whole covariance.
std::pair<double, double> solved_directly(const Matrix& x, const Vector& y, const Vector& weights) {
  const Index volumes = x.rows();
  const Vector ordinary = y - x * x.colPivHouseholderQr().solve(y);
  const double memory = ordinary.head(volumes - 1).dot(ordinary.tail(volumes - 1)) /
                        static_cast<double>(volumes - 1) / ordinary.cwiseAbs2().mean();
  const Matrix precision = Matrix::NullaryExpr(volumes, volumes, [&](Index i, Index j) {
                             return std::pow(memory, std::abs(i - j));
                           }).inverse();
  const Matrix spread = (x.transpose() * precision * x).inverse();
  const Vector amplitudes = spread * x.transpose() * precision * y;
  const Vector residuals = y - x * amplitudes;
  const double noise =
      residuals.dot(precision * residuals) / static_cast<double>(volumes - x.cols());
  return {weights.dot(amplitudes), noise * weights.dot(spread * weights)};
}

TEST(Glm, EachVoxelGetsItsOwnGeneralisedLeastSquares) {
  expect_always(
      [] {
        Generator random(draw(0, 1'000'000));
        const Index volumes = draw(25, 70);
        const Matrix conditions = random.normal(volumes, draw(1, 5), 0.8);
        const Matrix nuisance = with_constant(random.normal(volumes, draw(1, 6), 0.9));
        const Matrix y = random.normal(volumes, 3, 0.1 * static_cast<double>(draw(-5, 10))) +
                         conditions * random.normal(conditions.cols(), 3);
        const Matrix weights = random.normal(conditions.cols(), 2);
        const stats::GlmFit fit(host(), {conditions, nuisance}, weights, true);
        const stats::Estimates found = fit(on_device(y, host()).block());

        Matrix x(volumes, conditions.cols() + nuisance.cols());
        x << conditions, nuisance;
        Vector all = Vector::Zero(x.cols());
        all.head(weights.rows()) = weights.col(1);
        const auto [effect, variance] = solved_directly(x, y.col(2), all);
        RC_ASSERT(std::abs(found.effects(1, 2) - effect) < 1e-3 * std::sqrt(variance));
        RC_ASSERT(std::abs(found.variances(1, 2) / variance - 1) < 1e-3);
      },
      60);
}

TEST(Glm, OnlySumsThatTheDesignDeterminesCanBeEstimated) {
  Generator random(1);
  const Matrix nuisance = with_constant(random.normal(40, 2));
  Matrix conditions = random.normal(40, 5);
  conditions.col(1) = 1 - conditions.col(0).array();
  conditions.col(2).setZero();
  conditions.col(3) = 3 * nuisance.col(1);
  conditions.col(4) *= 1e-9;
  const stats::LinearModel model(conditions, nuisance);
  const Matrix unit = Matrix::Identity(5, 5);
  EXPECT_EQ(model.freedom(), 36);
  for (const Index lost : {0, 1, 2, 3}) EXPECT_FALSE(model.can_estimate(unit.col(lost)));
  for (const Vector& weights : {Vector(unit.col(0) - unit.col(1)), Vector(unit.col(4))})
    EXPECT_TRUE(model.can_estimate(weights));
  const Vector difference = unit.col(0) - unit.col(1);
  EXPECT_LT(distance(conditions.transpose() * model.estimators(difference), difference), 1e-9);
}

TEST(Glm, ZHasTheTailOfT) {
  // From SciPy's t.sf and norm.isf.
  EXPECT_NEAR(stats::z_of_t(2, 10), 1.7904099, 1e-5);
  EXPECT_NEAR(stats::z_of_t(-6, 20), -4.4863991, 1e-5);
  EXPECT_NEAR(stats::z_of_t(0.1, 100), 0.0997478, 1e-5);
  EXPECT_NEAR(stats::z_of_t(30, 1000), 25.3288402, 1e-5);
}

TEST(Glm, FlipsSpreadAsTheContrastDoesWhateverTheVoxelsMemory) {
  Generator random(2);
  constexpr Index voxels = 3840;
  stats::RunModels design{.runs = {{0, 150}, {150, 280}}};
  Matrix conditions(280, 3);
  for (const Range run : design.runs) {
    auto own = conditions.middleRows(run.begin, run.size());
    own = random.normal(run.size(), 3, 0.8);
    design.models.emplace_back(own, with_constant(random.normal(run.size(), 20, 0.9)));
  }
  const stats::TestedContrast contrast(stats::typically_whitened(design),
                                       Eigen::Vector3d(0.5, -0.5, 0).replicate(1, 2));
  const stats::ContrastTerms terms(host(), design, {contrast}, random.normal(280, 50, 0.3));
  for (const double memory : {0.3, 0.6, 0.8}) {
    // The two conditions are alike.
    Matrix y = random.normal(280, voxels, memory);
    y.colwise() += conditions * Eigen::Vector3d(2, 2, -1);
    const Tile rows = terms(on_device(y, host()).block()).front();
    const double observed = rows.row(0).squaredNorm() / voxels;
    const double flipped = rows.bottomRows(rows.rows() - 1).squaredNorm() / voxels;
    EXPECT_NEAR(rows.row(0).mean(), 0, 0.06) << memory;
    EXPECT_NEAR(observed / flipped, 1, 0.12) << memory;
  }
}

}  // namespace
}  // namespace gyrus::test
