#pragma once

#include "gyrus/stats/null.hpp"
#include "gyrus/stats/sign_flips.hpp"

namespace gyrus::stats {

/// The sum of some terms over their root sum of squares, where a draw flips each term.
class SumStatistic final : public Statistic {
 public:
  /// `terms` is blocks x voxels, and zero for a voxel without data. With Kind::pairs, its rows
  /// are pairs of blocks, and zero for a block with itself.
  SumStatistic(compute::Device& device, const Tile& terms, SignOperators& signs,
               SignOperators::Kind kind = SignOperators::Kind::signs);

  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

 private:
  compute::Device& device_;
  SignOperators& signs_;
  SignOperators::Kind kind_;
  compute::Buffer terms_, summary_;
};

}  // namespace gyrus::stats
