#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus {

/// Calls `work` for 0 to count - 1, on up to `threads` threads including this one.
template <typename Work>
void for_each_index(Index count, Index threads, const Work& work) {
  std::atomic<Index> next = 0;
  const auto take_turns = [&] {
    for (Index i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;
  for (Index i = 1; i < std::min(threads, count); ++i) {
    others.push_back(std::async(std::launch::async, take_turns));
  }
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace gyrus
