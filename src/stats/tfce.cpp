#include "gyrus/stats/tfce.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "gyrus/core/matrix.hpp"

namespace gyrus::stats {

Tfce::Tfce(const Graph& graph, double power)
    : nodes_(static_cast<Id>(graph.nodes())),
      starts_{0},
      weights_(nodes_ + 1),
      entries_(nodes_ + 1),
      spare_(nodes_),
      hill_of_(nodes_ + 1) {
  constexpr std::size_t width = std::tuple_size_v<Group>;
  for (Id node = 0; node < nodes_; ++node) {
    const auto around = graph.around(node);
    for (std::size_t i = 0; i < std::max(around.size(), width); ++i) {
      if (i % width == 0) groups_.emplace_back().fill(nodes_);
      if (i < around.size()) groups_.back()[i % width] = around[i];
    }
    starts_.push_back(static_cast<Id>(groups_.size()));
    weights_[node + 1] = static_cast<float>(std::pow(node + 1, power));
  }
}

double Tfce::bytes(Index nodes, Index degree) {
  return static_cast<double>(nodes * (130 + 8 * (degree + 6)));
}

/// The nodes above zero, highest first. Two passes of a radix sort tell heights apart that differ
/// by 1 in 100,000; swapping closer ones moves an integral by less than rounding does.
std::span<const Tfce::Entry> Tfce::sort(std::span<const float> heights, float sign) {
  const float top = (sign * Eigen::ArrayXf::Map(heights.data(), nodes_)).maxCoeff();
  if (top <= 0) return {};
  constexpr Id digit_bits = 11;
  constexpr Id digits = 1U << digit_bits;
  const auto key_of = [top = std::bit_cast<Id>(top)](Entry entry) {
    return std::min((top - std::bit_cast<Id>(entry.height)) >> 6U, digits * digits - 1);
  };
  std::size_t count = 0;
  for (Id node = 0; node < nodes_; ++node) {
    const float height = sign * heights[node];
    entries_[count] = {node, height};
    count += height > 0 ? 1 : 0;
  }
  const std::span<const Entry> entries(entries_.data(), count);
  std::array<Id, digits> low{};
  std::array<Id, digits> high{};
  for (const Entry entry : entries) {
    const Id key = key_of(entry);
    ++low[key % digits];
    ++high[key / digits];
  }
  std::exclusive_scan(low.begin(), low.end(), low.begin(), Id{0});
  std::exclusive_scan(high.begin(), high.end(), high.begin(), Id{0});
  for (const Entry entry : entries) spare_[low[key_of(entry) % digits]++] = entry;
  for (const Entry entry : std::span(spare_).first(count))
    entries_[high[key_of(entry) / digits]++] = entry;
  return entries;
}

template <bool with_steps>
void Tfce::lower(Hill& hill, double level, Id node) {
  const double gain = weights_[hill.size] * (hill.level - level);
  if constexpr (with_steps) steps_[hill.last] = {gain, node};
  hill.best += gain;
  hill.level = level;
}

/// The ring with fewer peaks is renamed, so that a root is always one look-up away.
Tfce::Id Tfce::merge(Id first, Id second) {
  if (hills_[first].peaks < hills_[second].peaks) std::swap(first, second);
  Hill& kept = hills_[first];
  Hill& gone = hills_[second];
  for (Id hill = second; roots_[hill] != first; hill = hills_[hill].next) roots_[hill] = first;
  std::swap(kept.next, gone.next);
  kept.best = std::max(kept.best, gone.best);
  kept.size += gone.size;
  kept.peaks += gone.peaks;
  return first;
}

template <bool with_steps>
double Tfce::sweep(std::span<const Entry> entries) {
  if (entries.empty()) return 0;
  std::ranges::fill(hill_of_, 0);
  hills_.assign(1, {});
  roots_.assign(1, 0);
  const bool is_regular = groups_.size() == nodes_;
  const auto groups_of = [&](Id node) {
    return is_regular
               ? std::span(groups_).subspan(node, 1)
               : std::span(groups_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  };
  constexpr std::size_t ahead = 12;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Id coming = entries[std::min(i + ahead, entries.size() - 1)].node;
    __builtin_prefetch(&groups_of(coming).front().front());
    __builtin_prefetch(&groups_of(coming).back().back());
    const Id node = entries[i].node;
    const double height = entries[i].height;
    const double level = height * height * height * (1.0 / 3);

    // Most nodes touch one hill, which shows without a branch per neighbour: 0 - 1 wraps around.
    Id root = 0;
    Id least = ~Id{0};
    for (const Group& group : groups_of(node)) {
#pragma GCC unroll 6
      for (const Id next : group) {
        const Id other = roots_[hill_of_[next]];
        root = std::max(root, other);
        least = std::min(least, other - 1);
      }
    }
    if (root == 0) {
      root = static_cast<Id>(hills_.size());
      hills_.push_back({.level = level, .size = 1, .last = node, .next = root, .peaks = 1});
      roots_.push_back(root);
      hill_of_[node] = root;
      continue;
    }
    lower<with_steps>(hills_[root], level, node);
    for (Id other = least + 1; other != root && other != 0;) {
      lower<with_steps>(hills_[other], level, node);
      root = merge(root, other);
      other = 0;
      for (const Group& group : groups_of(node)) {
#pragma GCC unroll 6
        for (const Id next : group) {
          const Id found = roots_[hill_of_[next]];
          other = std::max(other, found * Id{found != root});
        }
      }
    }
    ++hills_[root].size;
    if constexpr (with_steps) hills_[root].last = node;
    hill_of_[node] = root;
  }
  double largest = 0;
  for (Id hill = 1; hill < hills_.size(); ++hill) {
    if (roots_[hill] != hill) continue;
    lower<with_steps>(hills_[hill], 0, nodes_);
    largest = std::max(largest, hills_[hill].best);
  }
  return largest;
}

std::vector<float> Tfce::map(std::span<const float> heights) {
  std::vector<float> values(nodes_);
  steps_.assign(nodes_ + 1, {});
  for (const float sign : {1.0F, -1.0F}) {
    const std::span<const Entry> entries = sort(heights, sign);
    sweep<true>(entries);
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      Step& step = steps_[entry->node];
      step.gain += steps_[step.below].gain;
      values[entry->node] = sign * static_cast<float>(step.gain);
    }
  }
  return values;
}

float Tfce::largest(std::span<const float> heights) {
  const double positive = sweep<false>(sort(heights, 1));
  return static_cast<float>(std::max(positive, sweep<false>(sort(heights, -1))));
}

}  // namespace gyrus::stats
