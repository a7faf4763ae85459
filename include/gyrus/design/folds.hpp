#pragma once

#include <optional>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::design {

/// Ascending sample numbers. Samples in the gap are in neither list.
struct Split {
  Indices fit;
  Indices held_out;
};

struct SplitRule {
  std::optional<Index> count;  ///< of contiguous folds; empty: one fold per run
  Index gap = 0;               ///< samples left out on each side of a held-out stretch
};

/// Cuts the ascending `samples` into folds. A fold or its training set may come out empty.
std::vector<Split> make_splits(const Indices& samples, const std::vector<Range>& runs,
                               const SplitRule& rule);

struct NestedSplit {
  Split outer;
  std::vector<Split> inner;  ///< of outer.fit
};

/// The ascending `censored` samples are in no fold.
std::vector<NestedSplit> make_nested_splits(const std::vector<Range>& runs, const SplitRule& outer,
                                            const SplitRule& inner, const Indices& censored = {});

/// The one split that holds out these runs, numbered from 0.
NestedSplit split_by_runs(const std::vector<Range>& runs, const Indices& held_out,
                          const SplitRule& inner, const Indices& censored);

}  // namespace gyrus::design
