#include "gyrus/fit/final_fit.hpp"

#include <gmock/gmock.h>
#include <mpi.h>

#include "gyrus/core/error.hpp"
#include "support/ridge_cases.hpp"

namespace gyrus::test {
namespace {

class Mpi : public testing::Environment {
  void SetUp() override { MPI_Init(nullptr, nullptr); }
  void TearDown() override { MPI_Finalize(); }
};

const auto* const mpi = testing::AddGlobalTestEnvironment(new Mpi);

void check_measures(const RidgeCase& given, const ridge::Fold& fold, Index model,
                    const Matrix& predicted, const fit::Measures& rows, const Vector& measures) {
  const design::Split& split = fold.split().outer;
  const auto voxel = static_cast<Index>(measures[fit::Measures::voxel]);
  const Vector y = given.centred(split, split.held_out).col(voxel);
  const Vector prediction = predicted.col(voxel);
  const Array gains = y.array().square() - (y - prediction).array().square();
  const double tolerance = 1e-5 * (y.squaredNorm() + prediction.squaredNorm());
  ASSERT_NEAR(measures[fit::Measures::total], y.squaredNorm(), tolerance);
  ASSERT_NEAR(measures[fit::Measures::explained], gains.sum(), tolerance);
  ASSERT_NEAR(measures[rows.part_errors.begin], -gains[0] - gains[3], tolerance);
  if (model > 0) return;

  const auto direction = [](const Vector& x) { return Vector(x.array() - x.mean()).normalized(); };
  ASSERT_NEAR(measures[fit::Measures::correlation], direction(y).dot(direction(prediction)), 1e-5);
  const double mean = given.responses(split.fit, voxel).mean();
  ASSERT_LT(distance(measures.tail(y.size()), prediction.array() + mean), 1e-4);
  for (Index band = 0; band < rows.shares.size(); ++band) {
    const Range columns = given.problem.features.bands[band];
    const Vector own = Matrix(fold.features()(split.held_out, indices_in(columns))) *
                       measures.segment(rows.weights.begin + columns.begin, columns.size());
    ASSERT_NEAR(measures[rows.shares.begin + band], own.dot(2 * y - prediction), 10 * tolerance);
  }
  ASSERT_NEAR(measures.segment(rows.shares.begin, rows.shares.size()).sum(), gains.sum(),
              10 * tolerance);
}

fit::SolverWork check_fits(Index seed, const std::string& options) {
  SCOPED_TRACE(seed);
  const RidgeCase given(seed);
  const ridge::Plan plan = ridge::make_plan(given.problem, 1'000'000, 32);
  const ridge::Fold fold(given.problem, plan, 1);
  Generator random(seed);
  std::vector<fit::Settings> chosen(given.problem.models.size(),
                                    fit::Settings(given.responses.cols(), -1));
  for (fit::Settings& settings : chosen) {
    for (std::size_t voxel = 1; voxel < settings.size(); ++voxel) {
      settings[voxel] = static_cast<std::int32_t>(random.integer(0, given.problem.settings() - 1));
    }
  }
  const fit::Extras extras{{{0, 3}}, true, true};
  fit::Solver solver(options);
  for (const ridge::Batch& batch : plan.batches) {
    const auto all = fit::FinalFit(given.problem, fold, batch, extras)
                         .fit(given.responses.cast<float>(), chosen, solver);
    for (Index model = 0; model < std::ssize(all); ++model) {
      const fit::Measures rows(extras, model, given.problem.candidates.cols(),
                               fold.features().cols(), std::ssize(fold.split().outer.held_out));
      for (const auto& measures : all[model].colwise()) {
        std::int32_t& setting = chosen[model][static_cast<Index>(measures[fit::Measures::voxel])];
        const Matrix predicted =
            given.predict(fold, fold.split().outer, model, std::exchange(setting, -1));
        check_measures(given, fold, model, predicted, rows, measures.cast<double>());
      }
    }
  }
  for (const fit::Settings& left : chosen) EXPECT_THAT(left, testing::Each(-1));
  return solver.take_work();
}

TEST(FinalFit, MatchesDirectSolves) {
  for (Index seed = 0; seed < 30; ++seed) check_fits(seed, "");
}

TEST(FinalFit, TakesOtherSolversWithTheSameAnswer) {
  for (const Index seed : {0, 1, 14}) {
    const fit::SolverWork direct = check_fits(seed, "-pc_type cholesky");
    const fit::SolverWork iterative = check_fits(seed, "-ksp_type cg -pc_type jacobi");
    EXPECT_EQ(direct.iterations, direct.blocks);
    // Without a border the system is diagonal, and one iteration solves it.
    EXPECT_GE(iterative.iterations, (seed == 1 ? 3 : 1) * iterative.right_hand_sides);
  }
}

TEST(Solver, RefusesOptionsThatPetscRejectsOrIgnores) {
  const auto refuses = [](const char* options, const char* cause) {
    EXPECT_THAT([&] { const fit::Solver solver(options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  refuses("-ksp_type conjugate", "conjugate");
  refuses("-ksp_tpye cg", "no option -ksp_tpye");
  refuses("cg", "start with a dash");
  refuses("-ksp_type cg -pc_type none -ksp_max_it 1", "not converged");
  // One application of an inexact preconditioner is no solution.
  refuses("-pc_type jacobi", "does not solve");
}

}  // namespace
}  // namespace gyrus::test
