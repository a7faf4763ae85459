#pragma once

#include <cstdint>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus {

/// The draws of a null that moves labels among the members of each stratum. Like designs get the
/// same draws, which keeps in a group's null what its subjects share; unlike ones get independent
/// draws.
class Shuffles {
 public:
  /// Each has a number per member. Strata count from 0.
  Shuffles(std::uint64_t seed, Indices labels, const Indices& strata, Index wanted);

  /// Makes the draws every labelling but the observed one, if those are no more than were wanted.
  void enumerate_if_few();

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool exhaustive() const { return exhaustive_; }
  /// Labellings, with the observed one. It may be infinite.
  [[nodiscard]] double distinct() const { return distinct_; }
  /// The share of them that only rename the observed classes, and so decode just as well.
  [[nodiscard]] double renamed_share() const { return renamed_share_; }

  [[nodiscard]] const Indices& observed() const { return labels_; }
  /// The observed labels, and then those of each of these draws.
  [[nodiscard]] std::vector<Indices> labellings(Range draws) const;

  bool operator==(const Shuffles&) const = default;

 private:
  std::uint64_t seed_;
  Indices labels_;
  std::vector<Indices> members_;  ///< per stratum
  Index count_;
  bool exhaustive_ = false;
  double distinct_ = 1;
  double renamed_share_ = 1;
};

}  // namespace gyrus
