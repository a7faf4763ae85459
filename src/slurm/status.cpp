#include "gyrus/slurm/status.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <fstream>

#include "ledger.hpp"
#include "queue.hpp"

namespace gyrus::slurm {
namespace {

/// What a log says of its task's last attempt.
struct Attempt {
  bool started = false;
  std::string ending;    ///< the script's last word
  std::string error;     ///< of gyrus, or else the last line of any program
  std::string by_slurm;  ///< such as "CANCELLED AT 2025-01-31T12:00:00 DUE TO TIME LIMIT"
};

Attempt read_attempt(const std::filesystem::path& log) {
  constexpr std::string_view from_script = "gyrus task: ";
  constexpr std::string_view from_gyrus = "gyrus: ";
  Attempt attempt;
  bool has_own_error = false;
  std::ifstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(from_script)) {
      attempt.ending = line.substr(from_script.size());
      if (!attempt.ending.starts_with("started")) continue;
      attempt = {.started = true};
      has_own_error = false;
    } else if (line.starts_with(from_gyrus)) {
      attempt.error = line.substr(from_gyrus.size());
      has_own_error = true;
    } else if (const auto at = line.find("CANCELLED AT"); at != std::string::npos) {
      if (boost::contains(line, "REQUEUE")) continue;
      attempt.by_slurm = boost::trim_right_copy_if(line.substr(at), boost::is_any_of(" *"));
    } else if (boost::contains(line, "oom-kill") || boost::contains(line, "oom_kill")) {
      attempt.by_slurm = "out of memory";
    } else if (!has_own_error && boost::contains(line, " ")) {
      attempt.error = line;
    }
  }
  return attempt;
}

std::string cause_of(const Attempt& attempt) {
  if (attempt.ending.starts_with("failed: "))
    return attempt.ending.substr(attempt.ending.find(' ') + 1);
  if (!attempt.by_slurm.empty()) return attempt.by_slurm;
  if (attempt.ending.starts_with("exit"))
    return fmt::format("{} ({})", attempt.error, attempt.ending);
  if (!attempt.ending.empty()) return attempt.ending + ", but did not start again";
  return "its log ends without a cause, as when a node fails";
}

struct TaskState {
  std::string word;
  std::string detail;
};

/// `entry` is null for a job that Slurm has forgotten.
TaskState state_of(const QueueEntry* entry, const std::filesystem::path& log, bool queue_known) {
  if (entry != nullptr && !entry->has_ended()) {
    return {boost::to_lower_copy(entry->state), entry->reason == "None" ? "" : entry->reason};
  }
  const Attempt attempt = read_attempt(log);
  if (attempt.ending == "done") return {"done"};
  const bool has_ended = !attempt.by_slurm.empty() || attempt.ending.starts_with("exit") ||
                         attempt.ending.starts_with("failed");
  if (!queue_known && !has_ended) return {"unknown", attempt.started ? "it has started" : ""};
  if (!attempt.started) return {"cancelled", "before it started, or since a job before it failed"};
  const bool slurm_says_more =
      entry != nullptr && entry->state != "FAILED" && attempt.by_slurm.empty();
  return {"failed", fmt::format("{}{}; see {}", slurm_says_more ? entry->state + ": " : "",
                                cause_of(attempt), log.string())};
}

}  // namespace

Status status_of(const std::filesystem::path& out) {
  const JobFolder folder(out);
  const Ledger ledger = folder.read();
  Status status;
  if (ledger.ids.empty()) return status;
  std::optional<Queue> queue;
  try {
    queue = read_queue(folder.job_name());
  } catch (const std::runtime_error& error) {
    status.table = fmt::format("From the logs alone: {}\n", error.what());
  }
  const auto add_row = [&](const std::string& task, const std::string& id, const TaskState& state) {
    status.table += boost::trim_right_copy(
                        fmt::format("{:<14}{:<16}{:<12}{}", task, id, state.word, state.detail)) +
                    '\n';
  };
  add_row("task", "job", {"state"});
  for (const auto& [task, id] : ledger.ids) {
    const QueueEntry* entry = queue && queue->contains(id) ? &queue->at(id) : nullptr;
    add_row(task_name(task), id, state_of(entry, folder.log(id), queue.has_value()));
    if (entry != nullptr && entry->is_running()) status.running_ranks += ledger.ranks;
  }
  return status;
}

}  // namespace gyrus::slurm
