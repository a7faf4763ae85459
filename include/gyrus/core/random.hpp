#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "gyrus/core/range.hpp"

namespace gyrus {

/// A counter-based random stream that depends on (seed, purpose, index) alone, so that any rank
/// can make draw k. The distributions are written here because standard libraries' differ.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::string_view purpose, std::uint64_t index = 0);

  std::uint64_t bits();
  /// In the open interval (0, 1).
  double uniform();
  double normal();
  /// From 0 to bound - 1, each equally likely.
  Index below(Index bound);
  /// Into any order, each equally likely.
  void shuffle(std::span<Index> values);

 private:
  std::uint64_t seed_;
  std::uint64_t purpose_;
  std::uint64_t index_;
  std::uint64_t counter_ = 0;
  std::array<std::uint64_t, 4> words_{};
  std::optional<double> spare_normal_;
};

}  // namespace gyrus
