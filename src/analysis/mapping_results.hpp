#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// A study's part of results.h5, the units that fill it, and the summary.
engine::Publication publication(const SharedStudy& study);

}  // namespace gyrus::analysis::mapping
