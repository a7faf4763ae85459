#include "sizing.hpp"

#include <cmath>

#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/run.hpp"
#include "ledger.hpp"

namespace gyrus::slurm {
namespace {

using engine::makespan;
using engine::Unit;

/// The units that each task needs. Neighbouring shards may need the same one.
std::map<Index, std::vector<Unit>> by_task(const engine::Job& job, const std::vector<Unit>& units,
                                           Index shards) {
  std::map<Index, std::vector<Unit>> tasks;
  for (const Unit& unit : units) {
    if (unit.strands.empty()) tasks[merge_task].push_back(unit);
    for (Index strand = unit.strands.begin; strand < unit.strands.end;) {
      const engine::Shard shard{engine::Shard::owning(strand, job, shards), shards};
      tasks[shard.index].push_back(unit);
      strand = shard.of(job).end;
    }
  }
  return tasks;
}

double total_seconds(const engine::Survey& surveyed) {
  double cost = 0;
  for (const std::vector<Unit>& units : surveyed.pending) cost += makespan(units, 1);
  return cost / surveyed.rate;
}

/// A job of its own means one more wait in the queue, so it has to spare much reading.
bool worth_preparing(const engine::Job& job, const engine::Survey& surveyed, Index shards) {
  double repeated = 0;
  for (std::size_t i = 0; i < job.stages.size(); ++i) {
    if (!job.stages[i].prepares) continue;
    for (const auto& [task, units] : by_task(job, surveyed.pending[i], shards)) {
      repeated += makespan(units, 1);
    }
    repeated -= makespan(surveyed.pending[i], 1);
  }
  constexpr double least_seconds = 120;
  return repeated / surveyed.rate > std::max(least_seconds, total_seconds(surveyed) / 10);
}

}  // namespace

Index choose_shards(const engine::Job& job, const engine::Survey& surveyed,
                    const Profile& profile) {
  constexpr Index most_shards = 1000;
  const double seconds_each = 60 * std::min(20.0, static_cast<double>(profile.minutes) / 3);
  const double wanted = total_seconds(surveyed) / static_cast<double>(profile.ranks) / seconds_each;
  return std::clamp<Index>(std::lround(std::ceil(wanted)), 1, std::min(job.strands, most_shards));
}

std::map<Index, double> size_tasks(const engine::Job& job, const engine::Survey& surveyed,
                                   const Profile& profile, Index shards) {
  std::map<Index, double> seconds;
  const auto add = [&](Index task, const std::vector<Unit>& units) {
    seconds[task] += makespan(units, profile.ranks) / surveyed.rate;
  };
  const bool prepare = profile.prepare.value_or(worth_preparing(job, surveyed, shards));
  for (std::size_t i = 0; i < job.stages.size(); ++i) {
    const std::vector<Unit>& pending = surveyed.pending[i];
    if (prepare && job.stages[i].prepares && !pending.empty()) {
      add(prepare_task, pending);
    } else {
      for (const auto& [task, units] : by_task(job, pending, shards)) add(task, units);
    }
  }
  add(merge_task, job.publication.units);
  return seconds;
}

}  // namespace gyrus::slurm
