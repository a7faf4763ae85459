#pragma once

#include "group_tests.hpp"

namespace gyrus::analysis {

/// Shows the summaries over regions the maps that are tested between subjects. It writes nothing.
/// Maps that `maps` cannot read were stacked over the voxels of `group`, and are written nowhere
/// else, so they are also summarised as the measure "value".
engine::Publication show_stacks(const std::vector<Subject>& subjects, const Subject& group,
                                const SubjectMaps& maps);

}  // namespace gyrus::analysis
