#pragma once

#include <memory>

#include "gyrus/stats/null.hpp"

namespace gyrus::stats {

/// The statistic of a few voxels, in their places among others that have no data and cost no draws.
class SparseStatistic final : public Statistic {
 public:
  /// `packed` is loaded with `voxels`, which ascend. `width` is that of the padded tile.
  SparseStatistic(compute::Device& device, std::shared_ptr<Statistic> packed, Indices voxels,
                  Index width);

  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

 private:
  [[nodiscard]] compute::Buffer spread(const Tile& values, Range strip) const;

  compute::Device& device_;
  std::shared_ptr<Statistic> packed_;
  Indices voxels_;
  compute::Buffer summary_;
  Tile values_;
  Range drawn_;
};

}  // namespace gyrus::stats
