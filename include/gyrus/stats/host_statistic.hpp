#pragma once

#include <functional>

#include "gyrus/stats/null.hpp"

namespace gyrus::stats {

/// A statistic whose values are computed on the host, or read from somewhere.
class HostStatistic final : public Statistic {
 public:
  /// Fills `out`, which is draws x voxels. A draw must not depend on the range that it is asked in.
  using Fill = std::function<void(Range draws, Eigen::Ref<Tile> out)>;

  /// `observed` is NaN for a voxel without data, whose draws are ignored.
  HostStatistic(compute::Device& device, const Eigen::ArrayXf& observed, Fill fill);

  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

  /// The most that it holds.
  static double bytes(Index voxels, Index draws);

 private:
  compute::Device& device_;
  Index voxels_;
  Fill fill_;
  compute::Buffer summary_, values_;
  Range filled_;
};

}  // namespace gyrus::stats
