#pragma once

#include "composition_study.hpp"
#include "mapping_study.hpp"

// What is read from the fits of several models or levels. `mapped` has a study per model, in their
// order, and then perhaps that of the product.
namespace gyrus::analysis::composition {

using MappedModels = std::vector<mapping::SharedStudy>;

/// The tests of each model over each other, and of each level over the other.
void add_comparisons(engine::Job& job, const SharedStudy& study, const MappedModels& mapped);

/// Per voxel: the winning model, each level's r2, and the weight that a model fitted.
engine::Publication publish_choices(const SharedStudy& study, const MappedModels& mapped);

/// A map's r2 over the held-out trials of one level, or of all for -1.
Eigen::ArrayXf read_r2(const Study& study, const mapping::Study& fits, engine::Records& records,
                       Index subject, Index map, Index level);

}  // namespace gyrus::analysis::composition
