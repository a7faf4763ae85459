#pragma once

#include "gyrus/stats/null.hpp"

namespace gyrus::stats {

/// Per voxel; NaN where the statistic is. Double, so that 1/20 passes a threshold of 0.05.
struct PValues {
  Array uncorrected;
  Array family_wise;
};

/// `tally` covers a whole map and all its draws.
PValues p_values(const Tally& tally);

/// Of each of `sizes`, among the draws' maxima. NaN where it is not finite.
Array family_wise_p(const Eigen::ArrayXf& sizes, const Eigen::ArrayXf& maxima);

/// The family-wise p that each draw's maximum has among all of them and the observed one.
Array p_of_draws(float observed, const Eigen::ArrayXf& maxima);

/// One map's family-wise `p`, corrected for several. `least` has each draw's least p in any of
/// them.
Array p_across(const Array& p, const Array& least);

/// For the claim that two tests both reject. Where the second has no p, as when two models predict
/// alike, it does not reject.
Array both_hold(const Array& first, const Array& second);
PValues both_hold(const PValues& first, const PValues& second);

/// Benjamini and Hochberg's adjusted p. NaN stays NaN and counts as no test.
Array false_discovery_rates(const Array& p);

}  // namespace gyrus::stats
