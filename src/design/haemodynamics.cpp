#include "gyrus/design/haemodynamics.hpp"

#include <algorithm>
#include <cmath>

namespace gyrus::design {
namespace {

constexpr int peak_shape = 6;
constexpr int undershoot_shape = 16;
constexpr double undershoot_weight = 1.0 / 6;

struct Response {
  double density;
  double area;  ///< from time 0
};

/// With a whole shape k, a gamma's density is the Poisson term k - 1, and its upper tail the sum of
/// the terms up to that one.
Response unscaled_response(double time) {
  Response response{};
  double term = std::exp(-time);
  double tail = 0;
  for (int shape = 1; shape <= undershoot_shape; term *= time / shape++) {
    tail += term;
    if (shape != peak_shape && shape != undershoot_shape) continue;
    const double weight = shape == peak_shape ? 1 : -undershoot_weight;
    response.density += weight * term;
    response.area += weight * (1 - tail);
  }
  return response;
}

double whole_area() {
  static const double area = unscaled_response(response_seconds).area;
  return area;
}

}  // namespace

double impulse_response(double time) {
  return time <= 0 || time >= response_seconds ? 0 : unscaled_response(time).density / whole_area();
}

double step_response(double time) {
  if (time <= 0) return 0;
  return time >= response_seconds ? 1 : unscaled_response(time).area / whole_area();
}

Vector convolve_events(std::span<const TimedEvent> events, Index volumes, double tr, double start) {
  const auto first_from = [&](double time) {
    return static_cast<Index>(
        std::clamp(std::ceil((time - start) / tr), 0.0, static_cast<double>(volumes)));
  };
  Vector sum = Vector::Zero(volumes);
  for (const auto& [onset, duration, amplitude] : events) {
    const Index end = first_from(onset + duration + response_seconds);
    for (Index volume = first_from(onset); volume < end; ++volume) {
      const double since = start + static_cast<double>(volume) * tr - onset;
      sum[volume] +=
          amplitude * (duration > 0 ? step_response(since) - step_response(since - duration)
                                    : impulse_response(since));
    }
  }
  return sum;
}

}  // namespace gyrus::design
