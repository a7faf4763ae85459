#pragma once

#include <filesystem>
#include <optional>

#include "gyrus/engine/job.hpp"
#include "gyrus/engine/world.hpp"

// Running a job. Each function is collective, and throws on all ranks or on none.
namespace gyrus::engine {

struct Shard {
  Index index = 0;
  Index count = 1;

  /// The strands that it owns.
  [[nodiscard]] Range of(const Job& job) const {
    return {job.strands * index / count, job.strands * (index + 1) / count};
  }
  /// The one of `count` shards that owns a strand.
  static Index owning(Index strand, const Job& job, Index count) {
    return ((strand + 1) * count - 1) / job.strands;
  }
};

enum class Scope {
  whole,    ///< everything, and publish
  prepare,  ///< the stages that neighbouring shards would each repeat
  shard,
  merge  ///< what no shard does, and publish
};

struct RunOptions {
  std::filesystem::path out;
  Scope scope = Scope::whole;
  Shard shard;                   ///< in the other scopes, the only one
  std::optional<double> memory;  ///< bytes per rank; by default an even share of what is allowed
};

/// Continues whatever the folder holds of this study.
void run(const World& world, const Job& job, const RunOptions& options);

/// Checks the inputs to their ends, and says what a run on `ranks` would take. Writes nothing.
void plan(const World& world, const Job& job, Index ranks, std::optional<double> memory);

/// How the study in a folder was started. Local.
Origin origin_of(const std::filesystem::path& out);
/// True if the folder holds results and no further work. Local.
bool is_finished(const std::filesystem::path& out);

}  // namespace gyrus::engine
