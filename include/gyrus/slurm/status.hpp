#pragma once

#include <filesystem>
#include <string>

#include "gyrus/core/range.hpp"

namespace gyrus::slurm {

struct Status {
  std::string table;        ///< of each task's state; empty if the study was never submitted
  Index running_ranks = 0;  ///< of all tasks together
};

/// From the queue where there is one, and from the tasks' logs. It needs no accounting.
Status status_of(const std::filesystem::path& out);

}  // namespace gyrus::slurm
