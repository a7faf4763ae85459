#pragma once

#include <span>
#include <vector>

#include "gyrus/engine/unit.hpp"

namespace gyrus::engine {

/// Cuts a stage's units into stretches. Stretches keep shared preparations together, and repeat
/// one on a second rank only where that ends the stage sooner.
class Schedule {
 public:
  explicit Schedule(std::span<const Unit> units);

  /// For a rank that has prepared nothing.
  [[nodiscard]] double cost(Range units) const;
  /// A unit's part of the whole: its preparation counts if it is the first to need it.
  [[nodiscard]] double share(Index unit) const { return before_[unit + 1] - before_[unit]; }

  /// One stretch per rank, such that the dearest is as cheap as can be. Some may be empty.
  [[nodiscard]] std::vector<Range> deal(Index ranks) const;
  /// The end of a busy rank's stretch that an idle rank should take over; often none.
  [[nodiscard]] Range spare(Range left) const;

 private:
  /// The longest stretch from `begin` within `limit`.
  [[nodiscard]] Range stretch_within(Index begin, double limit) const;

  std::vector<double> before_;    ///< the summed shares before each unit
  std::vector<double> catch_up_;  ///< the extra cost of starting at each unit
};

}  // namespace gyrus::engine
