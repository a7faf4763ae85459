#include "gyrus/stats/bootstrap.hpp"

#include "support/numerics.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

double coverage(const Matrix& values, double truth) {
  const stats::MeanIntervals found = stats::bootstrap_means(values, 1, 999);
  return (found.lows <= truth && truth <= found.highs).cast<double>().mean();
}

TEST(Bootstrap, IntervalsCoverTheTrueMean) {
  Generator random(1);
  for (const Index subjects : {5, 8, 17}) {
    const Matrix normal = random.normal(subjects, 2000);
    EXPECT_NEAR(coverage(normal, 0), 0.95, 0.015) << subjects;
    EXPECT_NEAR(coverage((normal / 2).array().exp(), std::exp(0.125)), 0.95, 0.025) << subjects;
  }
}

TEST(Bootstrap, IntervalsFollowTheUnitsAndSkipMissingValues) {
  expect_always(
      [] {
        const Index count = draw(1, 20);
        const Matrix values = Generator(draw(0, 1'000'000)).normal(count, 1);
        const auto gain = static_cast<double>(draw(1, 1000));
        const auto shift = static_cast<double>(draw(-1000, 1000));
        Matrix changed(count + 1, 1);
        changed << NAN, gain * values.array() + shift;
        const auto plain = stats::bootstrap_means(values, 3, 199);
        const auto moved = stats::bootstrap_means(changed, 3, 199);
        RC_ASSERT(moved.counts[0] == static_cast<double>(count));
        RC_ASSERT(std::abs(moved.means[0] - (gain * values.mean() + shift)) < 1e-8);
        RC_ASSERT(std::isnan(moved.lows[0]) == (count < stats::least_resampled));
        if (count < stats::least_resampled) return;
        RC_ASSERT(std::abs((moved.highs[0] - shift) / gain / plain.highs[0] - 1) < 1e-6);
        RC_ASSERT(moved.lows[0] < moved.means[0]);
      },
      100);
}

}  // namespace
}  // namespace gyrus::test
