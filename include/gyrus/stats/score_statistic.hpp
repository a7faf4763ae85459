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
  /// `contrast` and `signs` must outlive it.
  ScoreStatistic(compute::Device& device, const Contrast& contrast, SubjectNoise noise,
                 SignOperators& signs);

  /// Samples x voxels, padded for the device.
  void load(const Tile& responses);
  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

  /// Over each voxel's scale: its observed value, and below it the products of all pairs of blocks.
  /// These add over subjects. NaN for a voxel without data.
  [[nodiscard]] Tile scaled_pairs();

  /// Multiply-adds per voxel and draw.
  static Index draw_cost(Index blocks, Index width);

 private:
  /// For one kind of noise. They include the whitening, so the responses are used as they are.
  struct Operators {
    compute::Buffer to_coefficients, minus_fit, to_observed, to_scale;
    std::vector<compute::Buffer> to_scores;
  };

  const Operators& operators(int kind);
  /// Turns `residual` from responses into their residuals, and fills the rows of `out`.
  void score(int kind, compute::Block residual, compute::Block out);
  void rescore(int kind, const Indices& voxels, const Tile& responses, std::vector<Tile>& strips);

  compute::Device& device_;
  const Contrast& contrast_;
  const Blocks& blocks_;
  SubjectNoise noise_;
  SignOperators& signs_;
  Index width_;
  bool by_pairs_;  ///< cheaper for a wide band
  /// What is kept of a voxel, after its observed value and scale. Draws by pairs need no scores.
  Range pairs_, scores_;
  std::map<int, Operators> operators_;
  compute::Buffer ones_, summarise_, coefficients_, parts_, squares_, spare_scores_, scored_;
  compute::Buffer summary_;
  std::vector<compute::Buffer> strips_;
};

}  // namespace gyrus::stats
