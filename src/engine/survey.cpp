#include "gyrus/engine/survey.hpp"

#include <fmt/core.h>

#include "folder.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/quantities.hpp"
#include "journal.hpp"

namespace gyrus::engine {

Survey survey(const World& world, const Job& job, const std::filesystem::path& out, Trust trust) {
  const Folder folder(out);
  Survey found{.study = std::make_shared<Study>(identify(world, job, folder.known_inputs(world)))};
  world.together([&] {
    found.finished = folder.holds_results_of(*found.study, job.identity);
    if (!found.finished) folder.refuse_other_work(*found.study, job.identity);
    found.in_use = folder.in_use();
  });
  found.pending.resize(job.stages.size());
  if (found.finished) return found;

  Journal journal(world, folder, found.study->salts(job.identity), {0, job.strands});
  double cost = 0;
  double seconds = 0;
  for (std::size_t i = 0; i < job.stages.size(); ++i) {
    const Stage& stage = job.stages[i];
    if (trust == Trust::checksums) journal.verify(stage.name, stage.units);
    std::vector<Unit> done;
    for (const Unit& unit : stage.units) {
      const Receipt* receipt = journal.receipt(stage.name, unit.address);
      (receipt == nullptr ? found.pending[i] : done).push_back(unit);
      if (receipt == nullptr) continue;
      seconds += receipt->seconds;
      found.ranks = std::max(found.ranks, receipt->rank + 1);
    }
    cost += makespan(done, 1);
  }
  constexpr double telling_seconds = 5;
  found.rate = seconds > telling_seconds ? cost / seconds : measure_rate();
  return found;
}

void enrol(const Job& job, const Survey& surveyed, const std::filesystem::path& out, Index shards) {
  Folder folder(out);
  if (folder.claim(*surveyed.study, job.identity, Access::shared)) folder.note_shards(shards);
}

std::string describe_progress(const Job& job, const Survey& surveyed, Index ranks) {
  const auto row = [](const std::string& stage, auto done, auto units) {
    return fmt::format("{:<14}{:>10}{:>10}\n", stage, done, units);
  };
  std::string table = row("stage", "done", "units");
  double cost = makespan(job.publication.units, ranks);
  for (std::size_t i = 0; i < job.stages.size(); ++i) {
    const std::size_t units = job.stages[i].units.size();
    if (units > 0) table += row(job.stages[i].name, units - surveyed.pending[i].size(), units);
    cost += makespan(surveyed.pending[i], ranks);
  }
  return fmt::format("{}{}\nTime left: about {} on {} {}\n", table,
                     row("write", 0, job.publication.units.size()),
                     spell_duration(cost / surveyed.rate), ranks, ranks == 1 ? "rank" : "ranks");
}

}  // namespace gyrus::engine
