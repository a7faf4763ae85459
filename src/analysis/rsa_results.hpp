#pragma once

#include "rsa_responses.hpp"
#include "rsa_study.hpp"

namespace gyrus::analysis::similarity {

/// The table of all scores, the same as datasets, the matrices, and the summary.
engine::Publication publication(const SharedStudy& study);

/// Each layer's r in each voxel, and a map of that of the region's best layer.
engine::Publication voxel_publication(const SharedStudy& study, const Responses& responses);

/// A number in a table.
std::string cell_of(double value);

/// Its name, or "all" for a lone one without.
std::string region_label(const Study& study, Index region);

}  // namespace gyrus::analysis::similarity
