#pragma once

#include <map>

#include "gyrus/stats/contrast.hpp"
#include "gyrus/stats/null.hpp"
#include "gyrus/stats/sign_flips.hpp"

namespace gyrus::stats {

/// The squared length of own'residual, where a draw flips each block's term. The products of
/// touching blocks are left out: they share noise across their border, which a flip would break.
class ScoreStatistic final : public Statistic {
 public:
  ScoreStatistic(compute::Device& device, const WhitenedContrast& contrast, const Blocks& blocks,
                 SignOperators& signs);

  void load(compute::Block responses);
  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

  /// Multiply-adds per voxel and draw.
  static Index draw_cost(Index blocks, Index width);

 private:
  struct Loaded {
    compute::Buffer scores;  ///< (blocks x width) x voxels; kept only where draws use them
    compute::Buffer pairs;
  };

  compute::Device& device_;
  const Blocks& blocks_;
  SignOperators& signs_;
  Index width_;
  bool by_pairs_;  ///< cheaper for a wide band
  compute::Buffer to_coefficients_, minus_fit_, to_observed_, ones_, summarise_;
  std::vector<compute::Buffer> to_scores_;
  compute::Buffer residual_, coefficients_, parts_, scores_, summary_;
  std::map<Index, Loaded> strips_;  ///< by first voxel
};

}  // namespace gyrus::stats
