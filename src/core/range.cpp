#include "gyrus/core/range.hpp"

#include <numeric>

namespace gyrus {

std::vector<Range> split_evenly(Range whole, Index parts) {
  std::vector<Range> ranges;
  Index begin = whole.begin;
  for (Index part = 0; part < parts; ++part) {
    const Index length = whole.size() / parts + (part < whole.size() % parts ? 1 : 0);
    ranges.push_back({begin, begin + length});
    begin += length;
  }
  return ranges;
}

std::vector<Range> split_by_length(Range whole, Index length) {
  std::vector<Range> ranges;
  for (Index begin = whole.begin; begin < whole.end; begin += length) {
    ranges.push_back({begin, std::min(begin + length, whole.end)});
  }
  return ranges;
}

std::vector<Range> ranges_of_lengths(const Indices& lengths) {
  std::vector<Range> ranges;
  Index begin = 0;
  for (const Index length : lengths) {
    ranges.push_back({begin, begin + length});
    begin += length;
  }
  return ranges;
}

Indices indices_in(Range range) {
  Indices indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

std::vector<Range> stretches_of(const Indices& indices) {
  std::vector<Range> stretches;
  for (const Index i : indices) {
    if (stretches.empty() || stretches.back().end != i) stretches.push_back({i, i});
    ++stretches.back().end;
  }
  return stretches;
}

}  // namespace gyrus
