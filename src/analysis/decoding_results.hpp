#pragma once

#include "decoding_study.hpp"

namespace gyrus::analysis::decoding {

engine::Publication publication(const SharedStudy& study);

}  // namespace gyrus::analysis::decoding
