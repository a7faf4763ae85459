#pragma once

#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

using RawResponses = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Those of `samples` that are not among the ascending `censored`.
Indices kept_in(Range samples, const Indices& censored);

/// Writes `raw` (samples x voxels) to `clean`, z-scored per run or else only centred, which keeps
/// a large baseline out of single precision. Returns each voxel's offset: what to add to get back
/// to the analysed values. A voxel that is not finite, or is constant, gets zeros and a NaN offset.
/// The `censored` samples must hold their run's mean, and do not count.
Array clean_responses(const RawResponses& raw, const std::vector<Range>& runs, bool standardize,
                      Eigen::Ref<Tile> clean, const Indices& censored = {});

}  // namespace gyrus::design
