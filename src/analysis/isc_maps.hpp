#pragma once

#include "isc_study.hpp"
#include "map_tests.hpp"

// The tests of the subjects' and the group's correlations, and their maps.
namespace gyrus::analysis::isc {

/// Adds the stages of the voxelwise test of the group alone, for a mask.
SharedTests add_group_test(engine::Job& job, const SharedStudy& study);

/// Adds the tests and the publication to a job that has the correlation stage.
void add_maps(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::isc
