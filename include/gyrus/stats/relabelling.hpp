#pragma once

#include <cstdint>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::stats {

/// The draws of a permutation test between two labels of some items.
class Relabelling {
 public:
  /// `labels` are 0, 1, or negative for an item that takes no part. Where a stimulus has items with
  /// both labels, they move within it. All others move freely among themselves.
  Relabelling(std::uint64_t seed, Indices labels, const Indices& stimuli);

  [[nodiscard]] const Indices& observed() const { return labels_; }
  [[nodiscard]] Indices draw(Index number) const;

 private:
  std::uint64_t seed_;
  Indices labels_;
  std::vector<Indices> strata_;
};

}  // namespace gyrus::stats
