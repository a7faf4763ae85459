#include "gyrus/stats/group_test.hpp"

#include <Eigen/LU>
#include <Eigen/QR>

#include "gyrus/core/random.hpp"
#include "gyrus/stats/at_least.hpp"
#include "support/properties.hpp"

namespace gyrus::stats {
namespace {

using Draws = GroupTest::Draws;

Matrix noise(RandomStream& random, Index rows, Index columns) {
  return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

GroupModel covariate_model(RandomStream& random, Index subjects, Index covariates) {
  GroupModel model = GroupModel::of_mean(subjects);
  model.nuisance = noise(random, subjects, 1 + covariates);
  model.tested = noise(random, subjects, 1) + model.nuisance.rowwise().mean();
  model.nuisance.col(0).setOnes();
  return model;
}

/// By the sandwich formula, for the last column of `x`.
double direct_t(const Matrix& x, const Vector& y) {
  const Matrix inverse = (x.transpose() * x).inverse() * x.transpose();
  const Vector say = inverse.bottomRows<1>().transpose();
  const Array errors = y - x * inverse * y;
  const Array left = 1 - (x * inverse).diagonal().array();
  return say.dot(y) / std::sqrt((say.array().square() * errors.square() / left).sum());
}

Matrix columns_of(const GroupModel& model) {
  Matrix x(model.subjects(), model.nuisance.cols() + 1);
  x << model.nuisance, model.tested;
  return x;
}

Tile drawn(const GroupTest& test, Draws kind, const Tile& maps) {
  const auto device = compute::make_cpu_device();
  compute::Buffer out;
  test.statistic(*device, kind, maps)
      ->draw({0, test.count(kind)}, {0, 64}, out.resize(*device, test.count(kind), 64));
  return compute::download(*device, out.block());
}

TEST(GroupTest, PermutedDrawsAreRefitsOfFreedmanAndLane) {
  test::expect_always(
      [] {
        RandomStream random(test::draw(0, 1000), "case");
        const GroupModel model = covariate_model(random, test::draw(12, 40), test::draw(0, 4));
        const Tile maps = noise(random, model.subjects(), 1).cast<float>();
        const Tile t = drawn({model, true, 7, 30}, Draws::permutations, maps);
        const Vector y = maps.cast<double>();
        const Vector residuals = y - model.nuisance * model.nuisance.householderQr().solve(y);
        const Shuffles shuffles(7, indices_in({0, model.subjects()}), model.blocks, 30);
        const std::vector<Indices> orders = shuffles.labellings({0, 30});
        for (Index draw = 0; draw < 30; ++draw) {
          const double expected =
              direct_t(columns_of(model)(orders[1 + draw], Eigen::all), residuals);
          RC_ASSERT(std::abs(t(draw, 0) - expected) < 1e-3 * (1 + std::abs(expected)));
        }
      },
      40);
}

TEST(GroupTest, FlippedDrawsAreRefitsOfTheSubjectsWhoHaveAVoxel) {
  test::expect_always(
      [] {
        RandomStream random(test::draw(0, 1000), "case");
        const GroupModel model = covariate_model(random, test::draw(14, 40), test::draw(0, 4));
        const Indices kept = indices_in({test::draw(0, 5), model.subjects()});
        Tile maps = noise(random, model.subjects(), 1).cast<float>();
        maps.topRows(kept.front()).setConstant(NAN);
        const Tile t = drawn({model, true, 7, 30}, Draws::flips, maps);

        const Matrix x = columns_of(model)(kept, Eigen::all);
        const Matrix inverse = (x.transpose() * x).inverse() * x.transpose();
        const Array say = inverse.bottomRows<1>().transpose().array().square() /
                          (1 - (x * inverse).diagonal().array());
        const Vector trust = (say + say.mean() / 4).rsqrt();
        const Matrix nuisance = x.leftCols(x.cols() - 1);
        const Vector y = maps.col(0)(kept).cast<double>();
        const Vector residuals = y - nuisance * Matrix(trust.asDiagonal() * nuisance)
                                                    .householderQr()
                                                    .solve(Vector(trust.cwiseProduct(y)));
        const Matrix signs = SignFlips(7, model.subjects(), 30).signs({0, 30}).cast<double>();
        for (Index draw = 0; draw < 30; ++draw) {
          const double expected =
              direct_t(x, residuals.cwiseProduct(signs(draw, kept).transpose()));
          RC_ASSERT(std::abs(t(draw, 0) - expected) < 1e-3 * (1 + std::abs(expected)));
        }
      },
      40);
}

TEST(GroupTest, FiguresKeepTheirPUnderUnitsAndNuisance) {
  test::expect_always(
      [] {
        RandomStream random(test::draw(0, 1000), "case");
        const GroupModel model = covariate_model(random, test::draw(12, 30), test::draw(0, 3));
        const GroupTest test(model, true, 1, 199);
        const Matrix figures = noise(random, model.subjects(), 5);
        const Matrix changed = -std::pow(10.0, test::draw(-20, 20)) *
                               (figures + model.nuisance * noise(random, model.nuisance.cols(), 5));
        const PValues p = test.test(figures.cast<float>());
        const PValues again = test.test(changed.cast<float>());
        RC_ASSERT((p.uncorrected - again.uncorrected).abs().maxCoeff() < 0.006);
        RC_ASSERT((p.family_wise - again.family_wise).abs().maxCoeff() < 0.006);
        RC_ASSERT((p.family_wise >= p.uncorrected).all());
      },
      40);
}

TEST(GroupTest, FiveLikeSignsReachTheFloorOfEachSide) {
  const Tile figures = Eigen::VectorXf::LinSpaced(5, 1, 2);
  EXPECT_EQ(GroupTest(GroupModel::of_mean(5), true, 1, 99).test(figures).uncorrected[0], 1.0 / 16);
  EXPECT_EQ(GroupTest(GroupModel::of_mean(5), false, 1, 99).test(figures).uncorrected[0], 1.0 / 32);
  EXPECT_EQ(GroupTest(GroupModel::of_mean(5), false, 1, 99).test(-figures).uncorrected[0], 1);
  EXPECT_TRUE(
      GroupTest(GroupModel::of_mean(5), true, 1, 0).test(figures).uncorrected.isNaN().all());
}

TEST(AtLeast, IgnoresTheSmallestPAndTheSubjectsWithoutAVoxel) {
  std::vector<PValues> subjects;
  for (const double p : {0.001, 0.03, double{NAN}, 0.02, 0.9})
    subjects.push_back({Array::Constant(1, p), Array::Constant(1, p)});
  EXPECT_DOUBLE_EQ(at_least(subjects, 1).uncorrected[0], 4 * 0.001);
  EXPECT_DOUBLE_EQ(at_least(subjects, 2).uncorrected[0], 3 * 0.03 / 2);
  EXPECT_DOUBLE_EQ(at_least(subjects, 2).family_wise[0], 5 * 0.03 / 2);
  EXPECT_DOUBLE_EQ(at_least(subjects, 4).uncorrected[0], 0.9);
  EXPECT_TRUE(std::isnan(at_least(subjects, 5).uncorrected[0]));
}

}  // namespace
}  // namespace gyrus::stats
