#pragma once

#include "rsa_study.hpp"

namespace gyrus::analysis::similarity {

/// Adds the stage that compares the regions' depths and the groups of models, with its tables, as
/// far as the study has either. Refuses a column of rsa.group_by that makes no groups.
void add_hierarchy(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::similarity
