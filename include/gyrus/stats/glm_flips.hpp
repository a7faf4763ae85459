#pragma once

#include "gyrus/stats/autoregression.hpp"
#include "gyrus/stats/glm.hpp"
#include "gyrus/stats/null.hpp"
#include "gyrus/stats/sign_flips.hpp"

// The test of a contrast between conditions. Its estimate is a sum over blocks of time, and a draw
// flips the signs of those terms. docs/contrast.md gives the method.
namespace gyrus::stats {

/// A subject's runs, one after the other.
struct RunModels {
  std::vector<LinearModel> models;
  std::vector<Range> runs;
};

/// For the noise of a typical voxel, so that a test can be planned without the responses.
RunModels typically_whitened(const RunModels& design);

struct TestedContrast {
  /// `run_weights` is conditions x runs, and each run can estimate its column.
  TestedContrast(const RunModels& typical, Matrix run_weights);

  Matrix weights;
  /// They carry about equal shares of the contrast, and never cross runs.
  std::vector<Range> blocks;
  double effective_blocks = 0;
};

/// Turns responses into the terms of some contrasts.
class ContrastTerms {
 public:
  /// `host` is a CPU device. `probes` is volumes x some voxels, whose noise stands for all.
  ContrastTerms(compute::Device& host, const RunModels& design,
                const std::vector<TestedContrast>& contrasts, const Matrix& probes);

  /// For one strip of voxels, and each contrast: a row with the statistic, and one per block with
  /// its term. All are zero for a voxel without data.
  [[nodiscard]] std::vector<Tile> operator()(compute::Block responses) const;

  /// Of the residuals that AR(1) noise of some strength leaves in the model without a contrast.
  struct Expected {
    double autocorrelation;
    double inflation;  ///< the deviation of the sum, over that which flips would give it
    double deviation;  ///< of the sum, over the residuals' length
  };

 private:
  struct Run {
    Range volumes;
    Tile taps;
    compute::Buffer to_nuisance, minus_nuisance;
  };
  struct Sum {
    std::vector<Range> blocks;
    Eigen::VectorXf estimator;  ///< per whitened volume
    /// Of the axis that the contrast adds to that model: its product with itself at lag one, and
    /// with the estimator in each block.
    double axis_lag;
    Eigen::VectorXf axis_terms;
    std::vector<Expected> expected;  ///< by ascending autocorrelation
    double most_spread;
  };

  compute::Device& host_;
  std::vector<Range> volumes_;
  std::vector<Run> runs_;
  std::vector<Sum> sums_;
  compute::Buffer to_shared_, minus_shared_, to_axes_, to_lagged_axes_;
};

/// The draws of a contrast with this many blocks. One more block stays put, so that the list of all
/// draws holds each pattern and its mirror image, as a one-sided test needs.
inline SignFlips contrast_flips(std::uint64_t seed, Index blocks, Index wanted) {
  return {seed, 1 + blocks, wanted};
}

class ContrastStatistic final : public Statistic {
 public:
  /// `terms` are those of ContrastTerms, padded for the device.
  ContrastStatistic(compute::Device& device, Tile terms, SignFlips flips);

  [[nodiscard]] compute::Block summary() const override { return summary_.block(); }
  void draw(Range draws, Range strip, compute::Block out) override;

 private:
  compute::Device& device_;
  SignFlips flips_;
  compute::Buffer terms_, summary_, signs_;
  Range drawn_;
};

}  // namespace gyrus::stats
