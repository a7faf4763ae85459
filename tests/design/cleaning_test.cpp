#include "gyrus/design/cleaning.hpp"

#include <Eigen/QR>

#include "gyrus/design/resampling.hpp"
#include "support/numerics.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

Indices draw_censored(Index volumes) {
  Indices censored = indices_in({0, volumes});
  std::erase_if(censored, [](Index volume) { return volume % 3 != 0 || draw(0, 2) == 0; });
  return censored;
}

TEST(Cleaning, KeptVolumesHoldTheResidualsOfOneFitAndTheirMean) {
  expect_always([] {
    Generator random(draw(0, 1000));
    const Index volumes = draw(20, 60);
    const Indices censored = draw_censored(volumes);
    const Indices kept = design::kept_in({0, volumes}, censored);
    Matrix regressors = random.normal(volumes, draw(2, 8));
    regressors.col(0).setOnes();
    const Matrix given = 100 + random.normal(volumes, 3).array();
    const Matrix x = regressors(kept, Eigen::all);
    const Matrix y = given(kept, Eigen::all);
    Matrix expected = y.colwise().mean().replicate(volumes, 1);
    expected(kept, Eigen::all) += y - x * x.householderQr().solve(y);

    // Neither a regressor's scale, nor a copy of one, nor a censored value may matter.
    regressors.col(0) = 1e9 * regressors.col(1);
    design::RawResponses samples = given;
    samples(censored, Eigen::all).setConstant(NAN);
    design::Cleaner cleaner;
    cleaner.add_run(regressors, censored);
    cleaner.apply(samples);
    RC_ASSERT((samples.matrix() - expected).norm() < 1e-9);
  });
}

TEST(Cleaning, WhatAllSubjectsLoseIsWhatTheyShare) {
  expect_always(
      [] {
        Generator random(draw(0, 1000));
        const Matrix shared = random.normal(60, draw(1, 5));
        std::array<design::Cleaner, 2> cleaners;
        for (design::Cleaner& cleaner : cleaners) {
          Matrix regressors(60, shared.cols() + 3);
          regressors << shared, random.normal(60, 3);
          cleaner.add_run(regressors, draw_censored(60));
        }
        Indices both;
        std::ranges::set_intersection(cleaners[0].censored(), cleaners[1].censored(),
                                      std::back_inserter(both));
        const Matrix removed = design::Cleaner::removed_by_all(
            std::array<const design::Cleaner*, 2>{cleaners.data(), &cleaners[1]});
        RC_ASSERT(removed.cols() == shared.cols() + std::ssize(both));
        Matrix with_mean(60, removed.cols() + 1);
        with_mean << removed, Vector::Ones(60);
        RC_ASSERT((shared - with_mean * with_mean.householderQr().solve(shared)).norm() < 1e-6);
      },
      50);
}

TEST(Resampling, CuttingAStretchInTwoChangesNothing) {
  using design::Resampling;
  expect_always([] {
    const double tr = static_cast<double>(draw(5, 30)) / 10;
    const double onset = static_cast<double>(draw(-100, 500)) / 10;
    const double first = static_cast<double>(draw(1, 100)) / 10;
    const double second = static_cast<double>(draw(1, 100)) / 10;
    const Matrix values = Matrix::Constant(1, 1, 3);
    const std::vector<design::Stretch> whole{{0, onset, first + second}};
    const std::vector<design::Stretch> parts{{0, onset + first, second}, {0, onset, first}};
    for (const Resampling method :
         {Resampling::overlap, Resampling::mean, Resampling::lanczos, Resampling::haemodynamic}) {
      const Matrix difference = design::resample(values, whole, 30, tr, method) -
                                design::resample(values, parts, 30, tr, method);
      RC_ASSERT(difference.cwiseAbs().maxCoeff() < (method == Resampling::lanczos ? 2e-3 : 1e-9));
    }
  });
}

}  // namespace
}  // namespace gyrus::test
