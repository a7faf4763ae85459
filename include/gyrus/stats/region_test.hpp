#pragma once

#include <span>

#include "gyrus/stats/p_values.hpp"

namespace gyrus::stats {

/// Each region's mean of a map's statistic, in the map and under each of its draws.
class RegionTest {
 public:
  RegionTest(Index regions, Index draws);

  /// Adds the statistic's voxels. `regions` holds the region of each, or -1.
  void add(compute::Device& device, Statistic& statistic, std::span<const Index> regions);

  /// Per region: those with a statistic.
  [[nodiscard]] const Array& voxels() const { return voxels_; }
  [[nodiscard]] Array observed() const { return sums_.row(0).transpose().array() / voxels_; }
  /// The mean of a small region varies more. So before their maximum is taken, all regions' values
  /// get the same centre and spread over the observed one and the draws, which treats those alike.
  [[nodiscard]] PValues p_values(bool two_sided) const;

 private:
  Matrix sums_;  ///< the observed, and then the draws, x regions
  Array voxels_;
};

}  // namespace gyrus::stats
