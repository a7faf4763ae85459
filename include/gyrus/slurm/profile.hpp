#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::slurm {

using Words = std::vector<std::string>;

/// What a site needs of a job. docs/cluster.md explains the keys, and slurm/profiles has examples.
struct Profile {
  Words directives;  ///< the account, the partition and further options of sbatch
  Words modules;
  Words setup;  ///< lines of shell code
  Words launcher;
  Words container;
  std::optional<std::string> program;
  /// Per array task. Small tasks fit any node, and any gap in the schedule.
  Index ranks = 2;
  Index nodes = 1;
  Index gpus = 1;
  std::optional<Index> concurrent;
  Index minutes = 240;
  bool ask_for_memory = true;
  std::optional<bool> prepare;
};

Profile read_profile(const std::filesystem::path& file);

}  // namespace gyrus::slurm
