#pragma once

#include "gyrus/engine/survey.hpp"
#include "gyrus/slurm/profile.hpp"

namespace gyrus::slurm {

struct Request {
  std::filesystem::path out;
  Profile profile;
  std::optional<Index> tasks;
  std::optional<double> memory;  ///< bytes per rank
  bool dry_run = false;
};

/// Queues whatever of the job is neither done nor queued: all of that, or nothing. On one rank.
void submit(const engine::World& world, const engine::Job& job, const Request& request);

}  // namespace gyrus::slurm
