#include "gyrus/engine/run.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <chrono>
#include <cmath>
#include <set>

#include "budget.hpp"
#include "dealer.hpp"
#include "folder.hpp"
#include "gyrus/io/table.hpp"
#include "journal.hpp"
#include "progress.hpp"
#include "provenance.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void write_summary(const fs::path& file, const std::vector<Figure>& figures) {
  const auto number = [](std::optional<double> value) {
    return value && !std::isnan(*value) ? fmt::format("{:.8g}", *value) : "n/a";
  };
  std::vector<std::vector<std::string>> rows;
  rows.reserve(figures.size());
  for (const Figure& figure : figures) {
    rows.push_back(
        {figure.subject, figure.model, figure.measure, number(figure.value), number(figure.p)});
  }
  io::write_table(file, {"subject", "model", "measure", "value", "p"}, rows);
}

class Run {
 public:
  Run(const World& world, const Job& job, const RunOptions& options, const Folder& folder,
      const Study& study)
      : world_(world),
        job_(job),
        options_(options),
        folder_(folder),
        study_(study),
        journal_(world, folder.work(), study.salt(job.identity)) {}

  void execute() {
    const bool publishes = options_.scope == Scope::whole || options_.scope == Scope::merge;
    const std::vector<std::vector<Unit>> pending = find_pending();
    if (options_.scope == Scope::merge) refuse_missing_shards(pending);
    double cost = publishes ? makespan(job_.publication.units, 1) : 0;
    for (const std::vector<Unit>& units : pending) cost += makespan(units, 1);

    Progress progress(world_.is_root(), cost);
    for (std::size_t i = 0; i < pending.size(); ++i) {
      const Stage& stage = job_.stages[i];
      try {
        run_stage(
            stage.name, pending[i], [&] { return stage.start(journal_); }, progress);
      } catch (const InputError&) {
        // Or the mended input would be refused as a different study.
        if (stage.checks_input && options_.scope == Scope::whole && world_.is_root())
          folder_.remove_work();
        throw;
      } catch (const Interrupted&) {
        world_.together([&] { journal_.sync(); });
        throw;
      }
    }
    if (publishes) {
      publish(progress);
    } else {
      world_.together([&] { journal_.sync(); });
    }
  }

 private:
  [[nodiscard]] bool in_scope(const Stage& stage, const Unit& unit) const {
    if (options_.scope == Scope::prepare) return stage.prepares;
    return options_.scope != Scope::shard || !unit.strands.overlap(options_.shard.of(job_)).empty();
  }

  std::vector<std::vector<Unit>> find_pending() {
    std::vector<std::vector<Unit>> pending;
    Index done = 0;
    for (const Stage& stage : job_.stages) {
      std::vector<Unit>& units = pending.emplace_back();
      std::ranges::copy_if(stage.units, std::back_inserter(units),
                           [&](const Unit& unit) { return in_scope(stage, unit); });
      journal_.verify(stage.name, units);
      done += std::erase_if(units, [&](const Unit& unit) {
        return journal_.receipt(stage.name, unit.address) != nullptr;
      });
    }
    if (done > 0) world_.say(fmt::format("Continuing: {} units are already done.", done));
    return pending;
  }

  void refuse_missing_shards(const std::vector<std::vector<Unit>>& pending) const {
    const Index count = options_.shard.count;
    std::set<Index> shards;
    for (const std::vector<Unit>& units : pending) {
      for (const Unit& unit : units) {
        // Any shard that needs the unit will do; this one owns its first strand.
        if (!unit.strands.empty())
          shards.insert(((unit.strands.begin + 1) * count - 1) / job_.strands);
      }
    }
    if (shards.empty()) return;
    refuse("{}: work is missing or damaged. Run again: --shard {}/{}", folder_.path().string(),
           fmt::join(shards, fmt::format("/{}, --shard ", count)), count);
  }

  void run_stage(const std::string& name, const std::vector<Unit>& units,
                 const std::function<Worker()>& start, Progress& progress) {
    if (units.empty()) return;
    progress.begin(name);
    Worker worker;
    const auto run_unit = [&](const Unit& unit) {
      if (stop_requested()) {
        throw Interrupted("stopped by a signal; the same command continues from here");
      }
      const auto started = Clock::now();
      if (!worker) worker = start();
      worker(unit);
      const Index shard = options_.scope == Scope::shard ? options_.shard.index : -1;
      journal_.commit(name, unit.address, {world_.rank(), shard, seconds_since(started)});
    };
    deal_units(world_, units, run_unit, [&](double cost) { progress.advance(cost); });
    worker = nullptr;
    malloc_trim(0);
    journal_.share();

    std::vector<Index> per_rank(world_.size());
    for (const Unit& unit : units) ++per_rank[journal_.receipt(name, unit.address)->rank];
    const auto [least, most] = std::ranges::minmax(per_rank);
    progress.end(world_.size() == 1
                     ? fmt::format("{} units", units.size())
                     : fmt::format("{} units, {} to {} per rank,", units.size(), least, most));
  }

  void publish(Progress& progress) {
    const Publication& publication = job_.publication;
    const fs::path staging = world_.on_root([&] { return folder_.make_staging().string(); });
    io::Layout layout = publication.layout;
    add_provenance(layout, job_, study_, world_.size());
    io::ResultsWriter results(world_.comm(), staging / folder_.results().filename(), layout);
    const Output output{results, staging / "maps"};
    try {
      run_stage(
          "write", publication.units, [&] { return publication.start(journal_, output); },
          progress);
      world_.together([&] {
        if (world_.is_root()) write_work(results, job_, journal_);
      });
    } catch (...) {
      results.close();
      throw;
    }
    results.close();
    world_.together([&] { results.verify(); });
    world_.on_root([&] {
      const Summary summary = publication.summarise(journal_);
      write_summary(staging / "summary.tsv", summary.figures);
      folder_.publish(staging);
      folder_.remove_work();
      for (const std::string& note : summary.notes) world_.say(note);
      return "";
    });
  }

  const World& world_;
  const Job& job_;
  const RunOptions& options_;
  const Folder& folder_;
  const Study& study_;
  Journal journal_;
};

}  // namespace

void run(const World& world, const Job& job, const RunOptions& options) {
  const auto started = Clock::now();
  check_memory(world, job, options.memory, world.ranks_on_host());
  if (job.check_device) world.together(job.check_device);
  const Study study = identify(world, job);
  Folder folder(options.out);
  const bool shares = options.scope == Scope::shard || options.scope == Scope::prepare;
  const auto claim = [&]() -> std::string {
    if (!folder.claim(study, job.identity,
                      shares ? Folder::Access::shared : Folder::Access::exclusive))
      return "";
    if (options.scope == Scope::shard) folder.note_shards(options.shard.count);
    return std::to_string(folder.shards());
  };
  const std::string shards = world.on_root(claim);
  if (shards.empty()) {
    world.say(fmt::format("Already finished: {}", folder.results().string()));
    return;
  }
  for (const std::string& note : job.notes) world.say(note);
  RunOptions resolved = options;
  if (options.scope == Scope::merge) resolved.shard.count = std::stol(shards);
  Run(world, job, resolved, folder, study).execute();
  world.say(fmt::format("Done in {}: {}", spell_duration(seconds_since(started)),
                        (shares ? folder.work() : folder.results()).string()));
}

Origin origin_of(const fs::path& out) {
  const Folder folder(out);
  std::optional<Study> study = folder.started_study();
  if (!study) study = folder.finished_study();
  if (!study) refuse("{}: holds no gyrus study", folder.path().string());
  return study->origin;
}

bool is_finished(const fs::path& out) {
  const Folder folder(out);
  return !folder.started_study() && folder.finished_study();
}

}  // namespace gyrus::engine
