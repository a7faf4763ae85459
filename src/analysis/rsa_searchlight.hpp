#pragma once

#include "rsa_responses.hpp"
#include "rsa_study.hpp"

namespace gyrus::analysis::similarity {

/// Adds a map for each layer, with its test. `responses` are the study's.
void add_searchlight(engine::Job& job, const SharedStudy& study, const Responses& responses);

}  // namespace gyrus::analysis::similarity
