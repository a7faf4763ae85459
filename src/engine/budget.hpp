#pragma once

#include <optional>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/machine.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::engine {

/// Collective. A rank's memory depends on the design and not on the voxels or subjects, which are
/// streamed, so a budget is either enough throughout or refused at once.
inline void check_memory(const World& world, const Job& job, std::optional<double> memory,
                         Index ranks_on_host) {
  world.together([&] {
    const double budget = memory.value_or(allowed_memory() / static_cast<double>(ranks_on_host));
    if (bytes_per_rank(job) <= budget) return;
    refuse("{}: a rank needs {} for this study, but {}", job.origin.config.string(),
           spell_bytes(bytes_per_rank(job)),
           memory ? fmt::format("--memory allows {}", spell_bytes(budget))
                  : fmt::format("each of the {} on this host has {}; use fewer ranks",
                                ranks_on_host, spell_bytes(budget)));
  });
}

}  // namespace gyrus::engine
