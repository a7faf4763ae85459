#pragma once

#include <cstdint>

#include "gyrus/core/matrix.hpp"

namespace gyrus::stats {

/// Per column, of the values that are finite.
struct MeanIntervals {
  Array counts, means, lows, highs;
};

/// With fewer, too many resamples hold one value alone.
inline constexpr Index least_resampled = 5;

/// 95% intervals by the studentised bootstrap of the rows. Percentiles of the resampled means would
/// be too narrow for the sizes of fMRI samples. NaN for too few values.
MeanIntervals bootstrap_means(const Matrix& values, std::uint64_t seed, Index resamples);

}  // namespace gyrus::stats
