#pragma once

#include "contrast_study.hpp"
#include "gyrus/engine/job.hpp"

namespace gyrus::analysis::contrast {

/// Tests each region of the atlas by its mean response, under the draws of the subject's map. The
/// mean of its voxels' statistics would not do: their draws are widened for each voxel's own
/// autocorrelation, and what they share often has more.
void add_pooled_tests(engine::Job& job, const SharedStudy& study,
                      const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::contrast
