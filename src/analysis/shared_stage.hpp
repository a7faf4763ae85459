#pragma once

#include "gyrus/engine/job.hpp"

namespace gyrus::analysis {

/// Adds a stage whose units each need whole maps, on new strands, so that shards share them evenly
/// with the work before. Every shard then needs the stages named as `inputs`, which `submit` runs
/// once before its array.
void add_shared_stage(engine::Job& job, engine::Stage stage,
                      const std::vector<std::string>& inputs);

}  // namespace gyrus::analysis
