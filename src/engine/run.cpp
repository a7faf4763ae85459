#include "gyrus/engine/run.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <cmath>
#include <set>

#include "dealer.hpp"
#include "folder.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/machine.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/engine/survey.hpp"
#include "gyrus/io/map_files.hpp"
#include "gyrus/io/table.hpp"
#include "journal.hpp"
#include "progress.hpp"
#include "provenance.hpp"
#include "stopwatch.hpp"

namespace gyrus::engine {
namespace {

namespace fs = std::filesystem;

/// The last stage, which a run that continues does anew.
constexpr const char* writing = "write";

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
        journal_(world, folder, study.salts(job.identity), options.shard.of(job)) {}

  void execute() {
    const bool publishes = options_.scope == Scope::whole || options_.scope == Scope::merge;
    const StageUnits pending = find_pending();
    if (options_.scope == Scope::merge) refuse_missing_shards(pending);
    const Publication& last = job_.publication;
    double cost = publishes ? makespan(last.units, 1) + makespan(last.closing_units, 1) : 0;
    for (const std::vector<Unit>& units : pending) cost += makespan(units, 1);

    Progress progress(world_.is_root(), cost);
    try {
      for (std::size_t i = 0; i < pending.size(); ++i)
        compute(job_.stages[i], pending[i], progress);
      if (publishes) publish(progress);
    } catch (const Interrupted&) {
      save_and_stop();
    }
    if (!publishes) world_.together([&] { journal_.sync(); });
    say_effort();
  }

 private:
  void compute(const Stage& stage, const std::vector<Unit>& units, Progress& progress) {
    journal_.keep(stage.kept);
    try {
      run_stage(
          stage.name, units, [&] { return stage.start(journal_); }, progress,
          job_.has_device || !stage.uses_device);
    } catch (const InputError&) {
      // Or the mended input would be refused as a different study.
      if (stage.checks_input && world_.is_root()) folder_.forget_study();
      throw;
    }
  }

  [[noreturn]] void save_and_stop() {
    world_.together([&] { journal_.sync(); });
    const std::vector<Index> counts = world_.gather(std::vector{saved_units_});
    const Index saved = std::reduce(counts.begin(), counts.end());
    const std::string message = fmt::format(
        "stopped by a signal with {} more units saved; the same command continues from here",
        saved);
    if (saved == 0) throw Stalled(message);
    throw Interrupted(message);
  }

  void say_effort() const {
    double bytes = 0;
    double seconds = 0;
    for (const Journal::Effort& effort : world_.gather(std::vector{journal_.effort()})) {
      bytes += static_cast<double>(effort.bytes);
      seconds += effort.seconds;
    }
    world_.say(fmt::format("Checkpoints: {}, written in {:.1f}% of the time.", spell_bytes(bytes),
                           100 * seconds / world_.size() / watch_.seconds()));
  }

  [[nodiscard]] bool in_scope(const Stage& stage, const Unit& unit) const {
    if (options_.scope == Scope::prepare) return stage.prepares;
    return options_.scope != Scope::shard || !unit.strands.overlap(options_.shard.of(job_)).empty();
  }

  StageUnits find_pending() {
    StageUnits pending;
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

  void refuse_missing_shards(const StageUnits& pending) const {
    const Index count = std::stol(world_.on_root([&] { return std::to_string(folder_.shards()); }));
    std::set<Index> shards;
    for (const std::vector<Unit>& units : pending) {
      for (const Unit& unit : units) {
        // Any shard that needs the unit will do; this one owns its first strand.
        if (!unit.strands.empty()) shards.insert(Shard::owning(unit.strands.begin, job_, count));
      }
    }
    if (shards.empty()) return;
    refuse("{}: work is missing or damaged. Run again: --shard {}/{}", folder_.path().string(),
           fmt::join(shards, fmt::format("/{}, --shard ", count)), count);
  }

  void run_stage(const std::string& name, const std::vector<Unit>& units,
                 const std::function<Worker()>& start, Progress& progress, bool take_part = true) {
    if (units.empty()) return;
    progress.begin(name);
    Worker worker;
    const auto run_unit = [&](const Unit& unit) {
      if (stop_requested()) throw Interrupted("stopped by a signal");
      const Stopwatch watch;
      if (!worker) worker = start();
      worker(unit);
      const Index shard = options_.scope == Scope::shard ? options_.shard.index : -1;
      journal_.commit(name, unit.address, {world_.rank(), shard, watch.seconds()});
      if (name != writing) ++saved_units_;
    };
    deal_units(
        world_, units, run_unit, [&](double cost) { progress.advance(cost); }, take_part);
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
    journal_.keep(false);
    const fs::path staging = world_.on_root([&] { return folder_.make_staging().string(); });
    io::Layout layout = publication.layout;
    add_provenance(layout, job_, study_, world_.size());
    io::ResultsWriter results(world_.comm(), staging / folder_.results().filename(), layout);
    const Output output{results, staging / "maps"};
    try {
      run_stage(
          writing, publication.units, [&] { return publication.start(journal_, output); },
          progress);
      run_stage(
          writing, publication.closing_units,
          [&] { return publication.start_closing(journal_, output); }, progress);
      world_.together([&] {
        if (world_.is_root()) write_work(results, job_, journal_);
      });
    } catch (...) {
      results.close();
      throw;
    }
    results.close();
    world_.together([&] {
      results.verify();
      journal_.sync_kept();
    });
    world_.on_root([&] {
      const Summary summary = publication.summarise(journal_);
      write_summary(staging / "summary.tsv", summary.figures);
      for (const Table& table : summary.tables) {
        io::write_table(staging / (table.name + ".tsv"), table.header, table.rows);
      }
      io::describe_maps(staging / "maps");
      journal_.settle_kept(job_.stages);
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
  Stopwatch watch_;
  Journal journal_;
  Index saved_units_ = 0;
};

}  // namespace

void run(const World& world, const Job& job, const RunOptions& options) {
  const Stopwatch watch;
  check_memory(world, job, options.memory, world.ranks_on_host());
  if (job.check_device) world.together(job.check_device);
  Folder folder(options.out);
  const bool shares = options.scope == Scope::shard || options.scope == Scope::prepare;
  // A thousand shards need not each read every input: whoever publishes checks them in full.
  const Study study =
      identify(world, job, shares ? folder.known_inputs(world) : std::vector<Input>());
  const std::string state = world.on_root([&] {
    if (!folder.claim(study, job.identity, shares ? Access::shared : Access::exclusive)) {
      return "finished";
    }
    if (options.scope == Scope::shard) folder.note_shards(options.shard.count);
    return "claimed";
  });
  if (state == "finished") {
    world.say(fmt::format("Already finished: {}", folder.results().string()));
    return;
  }
  for (const std::string& note : job.notes) world.say(note);
  Run(world, job, options, folder, study).execute();
  world.say(fmt::format("Done in {}: {}", spell_duration(watch.seconds()),
                        (shares ? folder.work() : folder.results()).string()));
}

Origin origin_of(const fs::path& out) {
  const Folder folder(out);
  std::optional<Study> study = folder.started_study();
  if (!study) study = folder.finished_study();
  if (!study) {
    refuse("{}: {}", folder.path().string(),
           fs::exists(folder.work())
               ? "work/study.json is missing or damaged; `gyrus run` or `gyrus submit` mends it"
               : "holds no gyrus study");
  }
  return study->origin;
}

bool is_finished(const fs::path& out) {
  const Folder folder(out);
  return !folder.started_study() && folder.finished_study();
}

}  // namespace gyrus::engine
