#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// Appends the stages that search, fit, score and test, with their notes and needs. The studies
/// share their subjects, cohorts and blocks. Refuses them if no map at all can be tested.
void add_studies(engine::Job& job, const std::vector<SharedStudy>& studies);

}  // namespace gyrus::analysis::mapping
