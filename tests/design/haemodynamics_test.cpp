#include "gyrus/design/haemodynamics.hpp"

#include "support/properties.hpp"

namespace gyrus::test {
namespace {

using design::convolve_events;
using design::TimedEvent;

double gamma_density(double shape, double time) {
  return std::pow(time, shape - 1) * std::exp(-time) / std::tgamma(shape);
}

TEST(Haemodynamics, TheStepResponseIsTheIntegralOfTheTwoGammas) {
  constexpr double step = 1e-3;
  const Array shape = Array::LinSpaced(32'000, step / 2, 32 - step / 2).unaryExpr([](double time) {
    return gamma_density(6, time) - gamma_density(16, time) / 6;
  });
  for (const Index steps : {1, 700, 5'000, 12'345, 31'999}) {
    const double time = static_cast<double>(steps) * step;
    EXPECT_NEAR(design::step_response(time), shape.head(steps).sum() / shape.sum(), 1e-8);
    EXPECT_NEAR(design::impulse_response(time + step / 2), shape[steps] / shape.sum() / step, 1e-8);
  }
}

TEST(Haemodynamics, AnImpulseIsTheLimitOfShortEventsWithItsArea) {
  const std::vector<TimedEvent> impulse{{3.3, 0, 2}};
  const std::vector<TimedEvent> brief{{3.3, 1e-6, 2e6}};
  EXPECT_LT((convolve_events(impulse, 30, 1.5) - convolve_events(brief, 30, 1.5)).norm(), 1e-6);
}

TEST(Haemodynamics, CuttingAnEventOrMovingTheClockChangesNothing) {
  expect_always([] {
    const auto seconds = [](int from, int to) {
      return 0.01 * static_cast<double>(draw(from, to));
    };
    const double onset = seconds(-6'000, 12'000);
    const double first = seconds(1, 4'000);
    const double second = seconds(1, 4'000);
    const double start = seconds(0, 200);
    const double tr = seconds(50, 300);
    const std::vector<TimedEvent> whole{{onset, first + second}};
    const std::vector<TimedEvent> cut{{onset + start, first}, {onset + start + first, second}};
    RC_ASSERT((convolve_events(whole, 50, tr) - convolve_events(cut, 50, tr, start)).norm() < 1e-9);
  });
}

}  // namespace
}  // namespace gyrus::test
