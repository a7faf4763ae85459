#pragma once

#include <optional>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::stats {

/// The groups of samples whose signs flip together.
struct Blocks {
  /// Another showing of a block of a film.
  struct Repeat {
    Index block;
    Range rows;
  };

  Indices order;              ///< the samples, block by block
  std::vector<Range> ranges;  ///< in `order`
  std::vector<bool> touches_next;
  Index distinct_samples = 0;  ///< repeats of a stimulus count once
  std::vector<Repeat> repeats;

  [[nodiscard]] Index count() const { return std::ssize(ranges); }
  /// In `order`, with its repeats.
  [[nodiscard]] Indices rows_of(Index block) const;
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
/// `first_showings` may give, per run, the first run with the same film, whose blocks it then
/// joins.
Blocks time_blocks(const std::vector<Range>& runs, const Indices& first_showings = {});

/// Each stimulus with all its repeats. Stimuli are numbered from 0 in order of appearance; beyond
/// 100, neighbours share a block.
Blocks trial_blocks(const Indices& stimulus_of_sample);

}  // namespace gyrus::stats
