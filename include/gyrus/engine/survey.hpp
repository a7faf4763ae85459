#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "gyrus/engine/job.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::engine {

struct Study;

/// Per stage of a job, some of its units.
using StageUnits = std::vector<std::vector<Unit>>;

/// How far a job has come in a folder.
struct Survey {
  bool finished = false;
  std::optional<bool> in_use;  ///< unknown where the file system has no locks
  StageUnits pending;
  double rate = 1;  ///< a rank's cost per second: that of the units done, or else of this host
  Index ranks = 1;  ///< of the widest run so far
  std::shared_ptr<const Study> study;
};

enum class Trust {
  receipts,  ///< quick
  checksums  ///< reads every record
};

/// Collective. Refuses a folder that holds another study. Writes nothing.
Survey survey(const World& world, const Job& job, const std::filesystem::path& out, Trust trust);

/// Runs these units of a stage that checks input, and keeps nothing. Collective.
void check_input(const World& world, const Stage& stage, const std::vector<Unit>& units);

/// Records in the folder that the surveyed job will run in so many shards. Local.
void enrol(const Job& job, const Survey& surveyed, const std::filesystem::path& out, Index shards);

/// A table of the units done per stage, and the time left on so many ranks.
std::string describe_progress(const Job& job, const Survey& surveyed, Index ranks);

}  // namespace gyrus::engine
