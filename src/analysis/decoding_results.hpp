#pragma once

#include "decoding_study.hpp"

namespace gyrus::analysis::decoding {

/// Such as "decoding/all/at-4s/rank".
std::string map_path(const Study& study, const Question& question, Index slice, Index measure);

engine::Publication publication(const SharedStudy& study);

}  // namespace gyrus::analysis::decoding
