#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "gyrus/core/range.hpp"

namespace gyrus::slurm {

/// A task is a shard's number, or one of these. They sort in the order that they run in.
inline constexpr Index prepare_task = -1;
inline constexpr Index merge_task = 1'000'000'000;

std::string task_name(Index task);

/// What was submitted for a study.
struct Ledger {
  Index shards = 0;
  Index ranks = 0;                   ///< of a task
  std::string arguments;             ///< that name the study
  std::map<Index, std::string> ids;  ///< of each task's latest job
};

/// DIR/slurm, which holds the ledger and the logs, and outlives the checkpoints.
class JobFolder {
 public:
  explicit JobFolder(const std::filesystem::path& out);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path log(const std::string& id) const {
    return path_ / (id + ".log");
  }
  /// Of all the study's jobs. An id alone may since have been given to another job.
  [[nodiscard]] std::string job_name() const;

  /// Empty if nothing was submitted.
  [[nodiscard]] Ledger read() const;
  void write(const Ledger& ledger) const;

 private:
  [[nodiscard]] std::filesystem::path ledger_file() const { return path_ / "jobs.json"; }

  std::filesystem::path path_;
};

}  // namespace gyrus::slurm
