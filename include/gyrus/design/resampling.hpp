#pragma once

#include <span>

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

/// Volume i stands for the time from i x tr until the next volume.
enum class Resampling {
  overlap,       ///< each row counts by the share of that time that it covers
  mean,          ///< likewise, but by its share of all that the rows cover of it
  lanczos,       ///< a low-pass filter of three lobes, at the volumes' Nyquist frequency
  haemodynamic,  ///< the canonical response at i x tr
};

/// When a row of values holds, in seconds from the first volume.
struct Stretch {
  Index row;
  double onset;
  double duration;  ///< 0: an impulse, which weighs as much as one second
};

/// Volumes x the columns of `values`. Stretches may overlap, leave gaps, and lie outside the run.
Matrix resample(const MatrixRef& values, std::span<const Stretch> stretches, Index volumes,
                double tr, Resampling method);

}  // namespace gyrus::design
