#pragma once

#include <span>

#include "gyrus/engine/job.hpp"

namespace gyrus::engine {

/// The most memory that a rank holds.
double bytes_per_rank(const Job& job);

/// The cost of the dearest rank's stretch.
double makespan(std::span<const Unit> units, Index ranks);

/// Multiply-adds per second of one core here, from a product of a few milliseconds.
double measure_rate();

}  // namespace gyrus::engine
