#pragma once

#include "decoding_study.hpp"

namespace gyrus::analysis::decoding {

/// Gives a searchlight's maps their tests by region, and what [null] asks for beyond p, p_fwer and
/// q.
void add_extras(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::decoding
