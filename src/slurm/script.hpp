#pragma once

#include "gyrus/slurm/submit.hpp"
#include "ledger.hpp"

namespace gyrus::slurm {

/// One call of sbatch: the prepare job, the merge, or an array of shards.
struct Batch {
  Indices tasks;
  Index offset = 0;    ///< a shard's number less its index in the array
  double seconds = 0;  ///< that its longest task is expected to take

  [[nodiscard]] bool is_array() const { return tasks[0] != prepare_task && tasks[0] != merge_task; }
  [[nodiscard]] std::string name() const;
};

/// Writes a study's batch scripts from slurm/job.sbatch.
class Scripts {
 public:
  /// Refuses a path or an override that could not stay text.
  Scripts(const engine::Job& job, const Request& request);

  /// Those of `gyrus run` that name the study, quoted.
  [[nodiscard]] const std::string& arguments() const { return arguments_; }
  /// For the command line of sbatch, where nothing needs quoting and nothing overrides them.
  [[nodiscard]] Words options(const Batch& batch, const std::string& dependency) const;
  [[nodiscard]] std::string script(const Batch& batch, Index shards) const;

 private:
  [[nodiscard]] Words directives(const Batch& batch) const;
  [[nodiscard]] Words setup() const;
  [[nodiscard]] std::string command(const Batch& batch, Index shards) const;

  const engine::Job& job_;
  const Request& request_;
  const Profile& profile_;
  JobFolder folder_;
  std::string arguments_;
};

/// As a shell reads them back.
std::string quoted(const Words& words);

}  // namespace gyrus::slurm
