#pragma once

#include <optional>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::stats {

/// The groups of samples whose signs flip together.
struct Blocks {
  Indices order;              ///< the samples, block by block
  std::vector<Range> ranges;  ///< in `order`
  std::vector<bool> touches_next;
  Index distinct_samples = 0;  ///< repeats of a stimulus count once

  [[nodiscard]] Index count() const { return std::ssize(ranges); }
  /// From 0 for blocks of 30 samples or more, to 1 for those of 10 or fewer.
  [[nodiscard]] double brevity() const;
};

/// How a design's samples were taken.
struct Sampling {
  std::vector<Range> runs;
  std::optional<double> tr;  ///< seconds; set for a time series
  Blocks blocks;
};

/// About 30 samples each and never across runs: at least min(40, samples / 4), at most 100.
Blocks time_blocks(const std::vector<Range>& runs);

/// Each stimulus with all its repeats. Stimuli are numbered from 0 in order of appearance; beyond
/// 100, neighbours share a block.
Blocks trial_blocks(const Indices& stimulus_of_sample);

}  // namespace gyrus::stats
