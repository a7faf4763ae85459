#pragma once

#include <map>

#include "gyrus/engine/survey.hpp"
#include "gyrus/slurm/profile.hpp"

namespace gyrus::slurm {

/// Enough for each to take some twenty minutes.
Index choose_shards(const engine::Job& job, const engine::Survey& surveyed, const Profile& profile);

/// The expected seconds of each task that has work left.
std::map<Index, double> size_tasks(const engine::Job& job, const engine::Survey& surveyed,
                                   const Profile& profile, Index shards);

}  // namespace gyrus::slurm
