#pragma once

#include "contrast_study.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::contrast {

/// Adds the regions that each subject's own contrast defines in some runs, and what the other runs
/// measure in them. Refuses a localiser that no subject's runs allow.
void add_localisers(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::contrast
