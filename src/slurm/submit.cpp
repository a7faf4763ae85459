#include "gyrus/slurm/submit.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/estimate.hpp"
#include "gyrus/engine/file.hpp"
#include "gyrus/engine/quantities.hpp"
#include "queue.hpp"
#include "script.hpp"
#include "sizing.hpp"

namespace gyrus::slurm {
namespace {

/// The study's jobs that have not ended.
struct Queued {
  Queued(const Queue& queue, const Ledger& ledger) {
    std::map<std::string, Index> tasks;
    for (const auto& [task, id] : ledger.ids) tasks[id] = task;
    for (const auto& [id, entry] : queue) {
      if (entry.has_ended()) continue;
      if (!tasks.contains(id)) {
        strays.push_back(id);
        continue;
      }
      ids[tasks[id]] = id;
      if (entry.is_held()) held.push_back(id);
      merging = merging || (tasks[id] == merge_task && entry.is_running());
    }
  }

  std::map<Index, std::string> ids;
  bool merging = false;
  /// A submit that is killed leaves held jobs, which it may or may not have noted.
  Words held;
  Words strays;
};

/// In the order that they run in.
std::vector<Batch> batches_of(const std::map<Index, double>& seconds, Index array_limit) {
  std::vector<Batch> batches;
  for (const auto& [task, expected] : seconds) {
    Batch next{{task}, 0, expected};
    if (next.is_array()) next.offset = task - task % array_limit;
    if (next.is_array() && !batches.empty() && batches.back().is_array() &&
        batches.back().offset == next.offset) {
      batches.back().tasks.push_back(task);
      batches.back().seconds = std::max(batches.back().seconds, expected);
    } else {
      batches.push_back(next);
    }
  }
  return batches;
}

/// What each new job has to wait for.
class Dependencies {
 public:
  Dependencies(const Queued& queued, bool capped) : capped_(capped) {
    for (const auto& [task, id] : queued.ids) add({{task}}, id);
  }

  void add(const Batch& batch, const std::string& id) {
    if (batch.tasks[0] == merge_task) return;
    all_.push_back(id);
    if (batch.is_array()) {
      arrays_.insert(id.substr(0, id.find('_')));
    } else {
      prepare_ = id;
    }
  }

  [[nodiscard]] std::string of(const Batch& batch) const {
    Words parts;
    if (batch.tasks[0] == merge_task && !all_.empty()) {
      parts.push_back(fmt::format("afterok:{}", fmt::join(all_, ":")));
    }
    if (batch.is_array() && !prepare_.empty()) parts.push_back("afterok:" + prepare_);
    // Slurm caps each array by itself, so under a cap they take turns.
    if (batch.is_array() && capped_ && !arrays_.empty()) {
      parts.push_back(fmt::format("afterany:{}", fmt::join(arrays_, ":")));
    }
    return fmt::to_string(fmt::join(parts, ","));
  }

 private:
  bool capped_;
  std::string prepare_;
  std::set<std::string> arrays_;
  Words all_;
};

class Submission {
 public:
  Submission(const engine::World& world, const engine::Job& job, const Request& request)
      : world_(world), job_(job), request_(request), folder_(request.out), scripts_(job, request) {}

  void execute() {
    const auto lock = request_.dry_run ? nullptr : lock_folder();
    ledger_ = folder_.read();
    // The queue comes first: a task that ends during the survey is then not taken for lost.
    const Queued queued(ask_slurm(), ledger_);
    if (queued.merging) return world_.say("Nothing to submit: the merge is running.");
    const engine::Survey surveyed =
        engine::survey(world_, job_, request_.out, engine::Trust::checksums);
    if (surveyed.finished) return world_.say("Already finished: " + request_.out.string());
    for (std::size_t i = 0; i < job_.stages.size(); ++i) {
      // Otherwise one task would find the fault while all others worked.
      if (const engine::Stage& stage = job_.stages[i]; stage.checks_input && !stage.prepares)
        engine::check_input(world_, stage, surveyed.pending[i]);
    }
    settle_ledger(queued, surveyed);

    std::map<Index, double> seconds = size_tasks(job_, surveyed, request_.profile, ledger_.shards);
    std::erase_if(seconds, [&](const auto& entry) {
      return entry.first != merge_task && queued.ids.contains(entry.first);
    });
    const bool merge_is_queued = queued.ids.contains(merge_task);
    if (merge_is_queued && seconds.size() == 1) {
      seconds.clear();
      world_.say("Nothing to submit: all that is missing is queued.");
    }
    const std::vector<Batch> batches = batches_of(seconds, array_limit_);
    if (request_.dry_run) return print(batches, queued);

    cancel_jobs(queued.strays);
    release_jobs(queued.held);
    if (batches.empty()) return;
    send(batches, queued, surveyed);
    // It does not wait for the new tasks.
    if (merge_is_queued) cancel_jobs({queued.ids.at(merge_task)});
  }

 private:
  [[nodiscard]] std::unique_ptr<engine::File> lock_folder() const {
    engine::make_writable_folder(folder_.path());
    auto lock = std::make_unique<engine::File>(folder_.path() / ".lock", O_RDWR | O_CREAT);
    if (lock->try_lock(engine::Access::exclusive) == engine::Lock::busy) {
      refuse("{}: another gyrus submit is using this folder", request_.out.string());
    }
    return lock;
  }

  Queue ask_slurm() {
    try {
      array_limit_ = read_array_limit();
      return read_queue(folder_.job_name());
    } catch (const std::runtime_error&) {
      if (!request_.dry_run) throw;
      world_.say(
          "Slurm does not answer, so this assumes an empty queue and the usual MaxArraySize.");
      return {};
    }
  }

  void settle_ledger(const Queued& queued, const engine::Survey& surveyed) {
    const Index shards = request_.tasks.value_or(
        ledger_.shards > 0 ? ledger_.shards : choose_shards(job_, surveyed, request_.profile));
    if (shards != ledger_.shards || scripts_.arguments() != ledger_.arguments) {
      if (!queued.ids.empty()) {
        refuse(
            "{}: jobs are still queued for {} tasks of `gyrus run {}`. Wait, or `scancel --name "
            "{}`",
            request_.out.string(), ledger_.shards, ledger_.arguments, folder_.job_name());
      }
      ledger_ = {.shards = shards, .arguments = scripts_.arguments()};
    }
    ledger_.ranks = request_.profile.ranks;
  }

  /// Calls `place` with the options and the script of each batch. It returns the job's id.
  template <typename Place>
  void place_each(const std::vector<Batch>& batches, const Queued& queued, const Place& place) {
    Dependencies dependencies(queued, request_.profile.concurrent.has_value());
    for (const Batch& batch : batches) {
      const std::string id = place(batch, scripts_.options(batch, dependencies.of(batch)),
                                   scripts_.script(batch, ledger_.shards));
      dependencies.add(batch, id);
      for (const Index task : batch.tasks) {
        ledger_.ids[task] = batch.is_array() ? fmt::format("{}_{}", id, task - batch.offset) : id;
      }
    }
  }

  void print(const std::vector<Batch>& batches, const Queued& queued) {
    int count = 0;
    place_each(
        batches, queued, [&](const Batch& batch, const Words& options, const std::string& script) {
          std::string id = fmt::format("JOB{}", ++count);
          fmt::print("# {}: {}\n# sbatch {}\n{}\n", id, describe(batch), quoted(options), script);
          return id;
        });
  }

  void send(const std::vector<Batch>& batches, const Queued& queued,
            const engine::Survey& surveyed) {
    HeldJobs held;
    std::string sent;
    place_each(batches, queued,
               [&](const Batch& batch, const Words& options, const std::string& script) {
                 std::string id = held.submit(options, script);
                 sent += fmt::format("Job {}: {}\n", id, describe(batch));
                 return id;
               });
    engine::enrol(job_, surveyed, request_.out, ledger_.shards);
    folder_.write(ledger_);
    held.release();
    world_.say(fmt::format("{}Follow it with: gyrus status {}", sent, quoted({request_.out})));
  }

  [[nodiscard]] std::string describe(const Batch& batch) const {
    return fmt::format("{}{}, about {} on {} ranks", batch.name(),
                       batch.is_array() ? fmt::format(" of {}", ledger_.shards) : "",
                       engine::spell_duration(batch.seconds), ledger_.ranks);
  }

  const engine::World& world_;
  const engine::Job& job_;
  const Request& request_;
  JobFolder folder_;
  Scripts scripts_;
  Ledger ledger_;
  Index array_limit_ = usual_array_limit;
};

}  // namespace

void submit(const engine::World& world, const engine::Job& job, const Request& request) {
  if (world.size() > 1) refuse("run `gyrus submit` by itself, not under mpirun or srun");
  if (request.memory) engine::check_memory(world, job, request.memory, 1);
  Submission(world, job, request).execute();
}

}  // namespace gyrus::slurm
