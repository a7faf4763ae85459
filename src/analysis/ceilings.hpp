#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis {

/// Adds each voxel's noise ceiling to an encoding job, and each map's r2 as a share of it. For
/// ceilings from ISC, the job must have the correlation stage.
void add_ceilings(engine::Job& job, const mapping::SharedStudy& study);

}  // namespace gyrus::analysis
