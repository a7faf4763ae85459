#pragma once

#include "gyrus/core/range.hpp"

namespace gyrus::engine {

/// Names a unit of work within its stage, or a record within its kind. -1 and empty mean "all".
struct Address {
  Index subject = -1;
  Index fold = -1;
  Index part = -1;  ///< the stage's own subdivision: a file, a batch of candidates, a map
  Range voxels;
  Range draws;
  /// Its place in Identity::pieces, if it depends on no other piece.
  Index piece = -1;

  auto operator<=>(const Address&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// Costs are in multiply-adds of a large single-precision product, or their equal in time.
struct Unit {
  Address address;
  double cost = 0;
  /// Neighbours with the same `setup` share a preparation, which each rank that runs some of
  /// them pays for once.
  Index setup = 0;
  double setup_cost = 0;
  /// The independent strands of the study that need this unit. A shard owns a stretch of strands;
  /// a unit with none waits for the merge.
  Range strands;
};

}  // namespace gyrus::engine
