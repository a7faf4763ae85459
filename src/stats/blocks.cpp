#include "gyrus/stats/blocks.hpp"

#include <algorithm>

namespace gyrus::stats {
namespace {

constexpr Index most_blocks = 100;

Index block_count(Index samples) {
  return std::clamp<Index>((samples + 15) / 30, std::clamp<Index>(samples / 4, 1, 40), most_blocks);
}

}  // namespace

double Blocks::brevity() const {
  const double length = static_cast<double>(distinct_samples) / static_cast<double>(count());
  return std::clamp((30 - length) / 20, 0.0, 1.0);
}

Indices Blocks::rows_of(Index block) const {
  Indices rows = indices_in(ranges[block]);
  for (const Repeat& repeat : repeats) {
    if (repeat.block == block) std::ranges::copy(indices_in(repeat.rows), std::back_inserter(rows));
  }
  return rows;
}

Blocks time_blocks(const std::vector<Range>& runs, const Indices& first_showings) {
  const auto is_new = [&](Index run) {
    return first_showings.empty() || first_showings[run] == run;
  };
  Index samples = 0;
  for (Index run = 0; run < std::ssize(runs); ++run) samples += is_new(run) ? runs[run].size() : 0;
  const auto blocks_before = [&](Index sample) {
    return (sample * block_count(samples) + samples / 2) / samples;
  };
  Blocks blocks{.order = indices_in({0, runs.back().end})};
  for (Index number = 0; number < std::ssize(runs); ++number) {
    const Range run = runs[number];
    if (!is_new(number)) {
      const Range first = runs[first_showings[number]];
      for (Index block = 0; block < blocks.count(); ++block) {
        if (first.contains(blocks.ranges[block].begin))
          blocks.repeats.push_back({block, blocks.ranges[block].shifted(run.begin - first.begin)});
      }
      continue;
    }
    const Index before = blocks_before(blocks.distinct_samples);
    blocks.distinct_samples += run.size();
    const Index count = std::max<Index>(1, blocks_before(blocks.distinct_samples) - before);
    for (const Range block : split_evenly(run, count)) {
      blocks.ranges.push_back(block);
      blocks.touches_next.push_back(block.end < run.end);
    }
  }
  return blocks;
}

Blocks trial_blocks(const Indices& stimulus_of_sample) {
  const Index stimuli = std::ranges::max(stimulus_of_sample) + 1;
  const Index count = stimuli <= most_blocks ? stimuli : block_count(stimuli);
  const auto block_of = [&](Index sample) { return stimulus_of_sample[sample] * count / stimuli; };
  Indices order = indices_in({0, std::ssize(stimulus_of_sample)});
  Indices lengths(count);
  for (const Index sample : order) ++lengths[block_of(sample)];
  std::ranges::stable_sort(order, {}, block_of);
  return {order, ranges_of_lengths(lengths), std::vector<bool>(count, false), stimuli};
}

}  // namespace gyrus::stats
