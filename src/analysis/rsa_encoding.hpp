#pragma once

#include "gyrus/compute/device.hpp"
#include "rsa_panel.hpp"

namespace gyrus::analysis::similarity {

/// What ridge from some layers predicts of the test items. Matrices are layers x targets, where the
/// group has the subjects' mean, and are NaN for a layer without features.
struct Predictions {
  std::vector<Panel> matrices;  ///< per layer
  Matrix training_r2;           ///< leave-one-out, as the mean over a region's voxels
  Matrix test_r;                ///< likewise
  /// Layers x voxels, for each subject and region.
  std::vector<Tile> voxel_r;
};

Predictions predict(const Study& study, engine::Records& records, compute::Device& device,
                    std::vector<Matrix> kernels, Range regions);

}  // namespace gyrus::analysis::similarity
