#pragma once

#include "gyrus/stats/p_values.hpp"
#include "gyrus/stats/sign_flips.hpp"

// Tests of an effect in at least some number of subjects, who may share signal that has nothing to
// do with it. A voxel that fewer subjects have gets NaN.
namespace gyrus::stats {

/// The sum of the subjects' score statistics without the largest `least` - 1, as a z among its
/// draws. A draw sums all subjects under the same signs, which keeps what they share, and is no
/// less than the sum of those among them who have no effect.
class PooledScores final : public Statistic {
 public:
  /// `observed` is subjects x voxels, and NaN where one lacks a voxel. `pairs` is the sum of the
  /// others' ScoreStatistic::scaled_pairs. `signs` must outlive this.
  PooledScores(compute::Device& device, const Blocks& blocks, SignOperators& signs, Index least,
               const Tile& observed, Tile pairs);

  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

 private:
  compute::Device& device_;
  SignOperators& signs_;
  compute::Buffer pairs_, summary_;
};

/// From the subjects' own p-values, by Simes's rule on all but the smallest `least` - 1 (Benjamini
/// and Heller, 2008). It needs no draws in common, and has far less power.
PValues at_least(const std::vector<PValues>& subjects, Index least);

}  // namespace gyrus::stats
