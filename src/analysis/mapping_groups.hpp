#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// What [groups] asks of these studies: tests between the subjects' r2, and in at least k subjects.
/// The job has their stages and publication.
void add_groups(engine::Job& job, const std::vector<SharedStudy>& studies);

}  // namespace gyrus::analysis::mapping
