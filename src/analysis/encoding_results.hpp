#pragma once

#include "encoding_study.hpp"

namespace gyrus::analysis::encoding {

/// The layout of results.h5, the units that fill it, and the summary.
engine::Publication publication(const SharedStudy& study);

}  // namespace gyrus::analysis::encoding
