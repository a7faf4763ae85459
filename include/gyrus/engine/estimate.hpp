#pragma once

#include <span>

#include "gyrus/engine/job.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::engine {

/// The most memory that a rank holds.
double bytes_per_rank(const Job& job);

/// What a rank with a GPU holds on the host beyond that: CUDA's libraries, and its threads' work.
double gpu_driver_bytes(const Job& job);

/// Collective. A rank's memory depends on the design and not on the voxels or subjects, which are
/// streamed, so a budget is either enough throughout or refused at once.
void check_memory(const World& world, const Job& job, std::optional<double> memory,
                  Index ranks_on_host);

/// The cost of the dearest rank's stretch.
double makespan(std::span<const Unit> units, Index ranks);

/// Multiply-adds per second of one core here, from a product of a few milliseconds.
double measure_rate();

}  // namespace gyrus::engine
