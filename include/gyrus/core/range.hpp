#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <vector>

namespace gyrus {

using Index = std::ptrdiff_t;
using Indices = std::vector<Index>;

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool contains(Index i) const { return begin <= i && i < end; }
  [[nodiscard]] Range shifted(Index by) const { return {begin + by, end + by}; }
  [[nodiscard]] Range overlap(Range other) const {
    const Index first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  auto operator<=>(const Range&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr Index round_up(Index value, Index multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// `parts` consecutive ranges; the first ones are longer by one, as in scikit-learn's KFold.
std::vector<Range> split_evenly(Range whole, Index parts);

/// Consecutive ranges of `length`; the last may be shorter.
std::vector<Range> split_by_length(Range whole, Index length);

/// Consecutive ranges of the given lengths, from 0.
std::vector<Range> ranges_of_lengths(const Indices& lengths);

Indices indices_in(Range range);

/// The stretches of consecutive values in `indices`, in their order.
std::vector<Range> stretches_of(const Indices& indices);

}  // namespace gyrus
