#pragma once

#include <map>
#include <string>

#include "gyrus/slurm/profile.hpp"

// What gyrus asks of Slurm's controller.
namespace gyrus::slurm {

struct QueueEntry {
  std::string state;   ///< as squeue spells it, such as PENDING
  std::string reason;  ///< why it waits

  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] bool is_running() const { return state == "RUNNING"; }
  [[nodiscard]] bool is_held() const { return state == "PENDING" && reason == "JobHeldUser"; }
};

/// By id, such as 812 or 811_3. Slurm forgets a job some minutes after it ends.
using Queue = std::map<std::string, QueueEntry>;

Queue read_queue(const std::string& job_name);

/// Slurm's default.
inline constexpr Index usual_array_limit = 1001;
/// An array's indices must be below it.
Index read_array_limit();

/// Jobs that are submitted held, and cancelled unless they are released.
class HeldJobs {
 public:
  HeldJobs() = default;
  HeldJobs(const HeldJobs&) = delete;
  HeldJobs& operator=(const HeldJobs&) = delete;
  ~HeldJobs();

  /// Returns the job's id.
  std::string submit(const Words& options, const std::string& script);
  void release();

 private:
  Words ids_;
};

void cancel_jobs(const Words& ids);
void release_jobs(const Words& ids);

}  // namespace gyrus::slurm
