#pragma once

#include "gyrus/compute/buffer.hpp"

// The one null loop: a statistic of some voxels under a range of draws, into a tally.
namespace gyrus::stats {

/// A statistic, loaded with some voxels, with its own source of draws. A value counts as its
/// quotient by the voxel's scale.
class Statistic {
 public:
  virtual ~Statistic() = default;

  /// Rows: the observed value, the scale, and room for a count.
  [[nodiscard]] virtual compute::Block summary() const = 0;
  /// Writes draws x voxels for one of the device's strips.
  virtual void draw(Range draws, Range strip, compute::Block out) = 0;
};

struct Tally {
  Eigen::ArrayXf observed;  ///< per voxel; NaN for one without data
  Eigen::ArrayXf reached;   ///< per voxel: the draws at or above it
  Eigen::ArrayXf maxima;    ///< per draw, over the voxels
  bool two_sided = false;   ///< `observed` keeps its sign, but all values count by their size
};

Tally tally_draws(compute::Device& device, Statistic& statistic, Range draws, Index voxels,
                  bool two_sided = false);

/// Fills `out`, which is draws x voxels, with the values as they count. NaN without data.
void download_draws(compute::Device& device, Statistic& statistic, Range draws,
                    Eigen::Ref<Tile> out);
Eigen::RowVectorXf download_observed(compute::Device& device, const Statistic& statistic,
                                     Index voxels);

}  // namespace gyrus::stats
