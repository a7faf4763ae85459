#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::mapping {

/// The maps that follow from a study's own: the shared parts of each partition, and overlaps.
engine::Publication derived_maps(const SharedStudy& study);

}  // namespace gyrus::analysis::mapping
