#pragma once

#include <span>

#include "gyrus/core/matrix.hpp"

// The canonical haemodynamic response, as SPM defines it: a gamma density of shape 6, less a sixth
// of one of shape 16, over 32 seconds. Times are in seconds.
namespace gyrus::design {

inline constexpr double response_seconds = 32;

/// To an impulse at time 0. Its area is 1.
double impulse_response(double time);

/// To a stimulus of height 1 that starts at time 0 and stays on. It settles at 1.
double step_response(double time);

struct TimedEvent {
  double onset;
  double duration;  ///< 0: an impulse with the area of an event of one second
  double amplitude = 1;
};

/// The summed response at the times start, start + tr, and so on. The convolution is exact, so no
/// onset is rounded to a grid. Events may overlap, and may lie outside those times.
Vector convolve_events(std::span<const TimedEvent> events, Index volumes, double tr,
                       double start = 0);

}  // namespace gyrus::design
