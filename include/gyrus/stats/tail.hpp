#pragma once

#include <optional>

#include "gyrus/stats/null.hpp"

// Small p-values from a generalised Pareto tail, fitted to a null's largest draws.
namespace gyrus::stats {

/// With this many draws at or above a value, their count is precise enough.
inline constexpr Index enough_reached = 10;

/// The draws that `voxel_tails` holds at once.
inline constexpr Index tail_rows = 256;

class Tail {
 public:
  /// How many of the largest draws a fit takes; 0 if there are too few for one.
  static Index length(Index draws);
  /// `values` holds at least those. Empty if they are heavily tied, or fail a test of the fit.
  static std::optional<Tail> fit(std::vector<float> values, Index draws);

  /// Averaged over the shapes and scales that the draws allow, so it is never 0.
  [[nodiscard]] double p(double value) const;

 private:
  double start_ = 0;
  double share_ = 0;  ///< of the null beyond the start
  double count_ = 0;
  Array bends_, sums_, weights_;  ///< per shape
};

/// Of each voxel of a loaded statistic, whose `tally` has all the draws: the fitted p where it is
/// needed and there is one, and NaN elsewhere.
Array voxel_tails(compute::Device& device, Statistic& statistic, const Tally& tally, Index draws);

/// `family_wise` with its smallest values from the tail of the maxima, if that fits.
Array family_wise_tail(const Tally& tally, Array family_wise);

}  // namespace gyrus::stats
