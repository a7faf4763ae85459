#include "gyrus/ridge/search.hpp"

#include <set>

#include "support/ridge_cases.hpp"

namespace gyrus::test {
namespace {

/// Settings x voxels, by direct solves.
Matrix direct_losses(const RidgeCase& given, const ridge::Fold& fold, Index model) {
  Matrix losses = Matrix::Zero(given.problem.settings(), given.responses.cols());
  for (const design::Split& split : fold.split().inner) {
    const Matrix y = given.centred(split, split.held_out);
    for (Index setting = 0; setting < losses.rows(); ++setting) {
      const Matrix predicted = given.predict(fold, split, model, setting);
      losses.row(setting) += ((y - predicted).cwiseAbs2() - y.cwiseAbs2()).colwise().mean();
    }
  }
  return losses;
}

class Searches : public testing::TestWithParam<Index> {};

TEST_P(Searches, MatchDirectSolvesWithAndWithoutABorder) {
  const RidgeCase given(GetParam());
  const Index models = std::ssize(given.problem.models);
  const Index alphas = given.problem.alpha_count();
  const Index voxels = given.responses.cols();
  const compute::Buffer responses = on_device(given.responses);
  std::vector<Matrix> expected;
  for (const Index widest_border : {0, 32}) {
    const ridge::Plan plan = ridge::make_plan(given.problem, 1'000'000, widest_border);
    const ridge::Fold fold(given.problem, plan, 1);
    while (std::ssize(expected) < models)
      expected.push_back(direct_losses(given, fold, std::ssize(expected)));

    std::set<ridge::Slot> covered;
    std::vector<ridge::Choice> best(models * responses.block().columns);
    for (const ridge::Batch& batch : plan.batches) {
      ridge::Search search(device(), fold, batch);
      const Matrix losses = from_device(search.losses(responses.block())).leftCols(voxels);
      for (Index i = 0; i < std::ssize(batch.slots); ++i) {
        const ridge::Slot slot = batch.slots[i];
        EXPECT_TRUE(covered.insert(slot).second);
        const Matrix truth = expected[slot.model].middleRows(slot.candidate * alphas, alphas);
        const Eigen::ArrayXXd error = (losses.middleRows(i * alphas, alphas) - truth).array().abs();
        ASSERT_LT((error / (3 + truth.array().abs())).maxCoeff<Eigen::PropagateNaN>(), 2e-4)
            << "border " << widest_border << ", model " << slot.model << ", candidate "
            << slot.candidate;
      }
      const auto choices = search.best(responses.block(), models);
      for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], choices[i]);
    }
    EXPECT_EQ(covered.size(), models * given.problem.candidates.rows());
    for (Index i = 0; i < models * voxels; ++i) {
      const auto truth = expected[i / voxels].col(i % voxels);
      const ridge::Choice choice = best[i / voxels * responses.block().columns + i % voxels];
      ASSERT_LT(truth[choice.setting] - truth.minCoeff(), 2e-5);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(AwkwardDesigns, Searches, testing::Range<Index>(0, 30));

TEST(Search, GivesTheSameBitsTwiceAndTheProcessorsLossesOnAnyDevice) {
  const RidgeCase given(1);
  const ridge::Plan plan = ridge::make_plan(given.problem, 1'000'000, 32);
  const ridge::Fold fold(given.problem, plan, 0);
  const auto losses_on = [&](compute::Device& on) {
    ridge::Search search(on, fold, plan.batches[0]);
    return from_device(search.losses(on_device(given.responses, on).block()), on);
  };
  EXPECT_EQ(losses_on(device()), losses_on(device()));
  EXPECT_LT(distance(losses_on(device()), losses_on(*compute::make_cpu_device())), 1e-4);
}

TEST(Plan, DecomposesOnlyTheWideBands) {
  ridge::Problem problem;
  problem.models = {{}};
  problem.candidates = ridge::draw_candidates(20, 4, 1);
  problem.features = {Matrix::Zero(1920, 3005), ranges_of_lengths({2000, 1000, 4, 1})};
  problem.folds = design::make_nested_splits({{0, 1920}}, {5}, {5});
  for (const Range band : problem.features.bands) problem.models.push_back(indices_in(band));
  Index families = 0;
  for (const ridge::Batch& batch : ridge::make_plan(problem, 50000, 32).batches)
    families += std::ssize(batch.families);
  EXPECT_EQ(families, 20 + 2);
}

TEST(DefaultPenalties, SpanTheSpectrumInAnyUnits) {
  const Vector spectrum = Eigen::Vector4d(0, 2, 50, 900);
  const std::vector<double> alphas = ridge::alphas_for_spectrum(spectrum);
  EXPECT_TRUE(std::is_sorted(alphas.rbegin(), alphas.rend()));
  EXPECT_GT(alphas.front(), 1000 * 900);
  EXPECT_LT(alphas.back(), 2.0 / 1000);
  EXPECT_NEAR(ridge::alphas_for_spectrum(1e6 * spectrum)[7] / alphas[7], 1e6, 1e-6);
}

}  // namespace
}  // namespace gyrus::test
