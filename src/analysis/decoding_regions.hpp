#pragma once

#include "decoding_study.hpp"

namespace gyrus::analysis::decoding {

/// Where the config has [regions], tests each one's mean of a searchlight against its shuffles.
void add_searchlight_regions(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::decoding
