#pragma once

#include "gyrus/config/settings.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis {

/// Where the config has [regions], summarises every map that the job's layout lists. Call it last.
void add_region_summaries(engine::Job& job, const config::Settings& settings);

}  // namespace gyrus::analysis
