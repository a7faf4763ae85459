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

/// For the claim that two tests both reject. Where the second has no p, as when two models predict
/// alike, it does not reject.
PValues both_hold(const PValues& first, const PValues& second);

/// Benjamini and Hochberg's adjusted p. NaN stays NaN and counts as no test.
Array false_discovery_rates(const Array& p);

}  // namespace gyrus::stats
