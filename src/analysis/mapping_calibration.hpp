#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// How often the studies' tests pass with features that mean nothing.
engine::Publication calibration(const std::vector<SharedStudy>& studies);

}  // namespace gyrus::analysis::mapping
