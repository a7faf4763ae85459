#include "gyrus/design/folds.hpp"

#include <algorithm>

#include "gyrus/design/responses.hpp"

namespace gyrus::design {
namespace {

/// Positions in `samples` of each fold.
std::vector<Range> fold_positions(const Indices& samples, const std::vector<Range>& runs,
                                  const SplitRule& rule) {
  if (rule.count) return split_evenly({0, std::ssize(samples)}, *rule.count);
  const auto position = [&](Index sample) {
    return std::ranges::lower_bound(samples, sample) - samples.begin();
  };
  std::vector<Range> folds;
  for (const Range run : runs) {
    const Range fold{position(run.begin), position(run.end)};
    if (!fold.empty()) folds.push_back(fold);
  }
  return folds;
}

}  // namespace

std::vector<Split> make_splits(const Indices& samples, const std::vector<Range>& runs,
                               const SplitRule& rule) {
  std::vector<Split> splits;
  for (const Range fold : fold_positions(samples, runs, rule)) {
    Split& split = splits.emplace_back();
    if (fold.empty()) continue;
    split.held_out.assign(samples.begin() + fold.begin, samples.begin() + fold.end);
    const Range barred{split.held_out.front() - rule.gap, split.held_out.back() + 1 + rule.gap};
    std::ranges::copy_if(samples, std::back_inserter(split.fit),
                         [&](Index sample) { return !barred.contains(sample); });
  }
  return splits;
}

std::vector<NestedSplit> make_nested_splits(const std::vector<Range>& runs, const SplitRule& outer,
                                            const SplitRule& inner, const Indices& censored) {
  std::vector<NestedSplit> nested;
  for (const Split& split : make_splits(kept_in({0, runs.back().end}, censored), runs, outer)) {
    nested.push_back({split, make_splits(split.fit, runs, inner)});
  }
  return nested;
}

NestedSplit split_by_runs(const std::vector<Range>& runs, const Indices& held_out,
                          const SplitRule& inner, const Indices& censored) {
  Split outer;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    Indices& side = std::ranges::count(held_out, run) > 0 ? outer.held_out : outer.fit;
    std::ranges::copy(kept_in(runs[run], censored), std::back_inserter(side));
  }
  return {outer, make_splits(outer.fit, runs, inner)};
}

}  // namespace gyrus::design
