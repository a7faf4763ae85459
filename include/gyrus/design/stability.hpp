#pragma once

#include "gyrus/core/matrix.hpp"

// The voxel selection of Mitchell et al. (2008): a voxel is stable if its profile over the items
// is alike from one repetition to the next.
namespace gyrus::design {

struct StabilitySums;

/// Repetitions x items: the row of the patterns that holds each trial.
using Repeats = Eigen::Array<Index, Eigen::Dynamic, Eigen::Dynamic>;

/// `items` numbers the item of every row from 0. The k-th of `rows` to show an item is its
/// repetition k, up to the fewest that any item has.
Repeats arrange_repeats(const Indices& rows, const Indices& items, Index item_count);

/// Per voxel, the mean correlation over the items between pairs of repetitions. A repetition in
/// which a voxel is constant correlates 0.
class Stability {
 public:
  /// Needs two repetitions. `patterns` is trials x voxels, and must outlive this.
  Stability(const Tile& patterns, Repeats repeats);

  /// Over all items but these. Their share is taken out of sums, so the others are not read again.
  [[nodiscard]] Eigen::ArrayXf without(const Indices& items = {}) const;
  /// No voxel scores more without any `lost` or fewer items.
  [[nodiscard]] Eigen::ArrayXf upper_bounds(Index lost) const;

 private:
  friend class StableVoxels;

  [[nodiscard]] StabilitySums sums() const;

  const Tile& patterns_;
  Repeats repeats_;
  Tile means_;     ///< repetitions x voxels
  Tile products_;  ///< pairs of repetitions r <= s, x voxels; about the means
};

/// The positions of the `count` highest scores, ascending. Ties go to the earlier.
Indices most_stable(const Eigen::ArrayXf& scores, Index count);

/// most_stable(stability.without(items), count) for many small sets of items. It scores only the
/// voxels that could be among them.
class StableVoxels {
 public:
  /// A set has at most `lost` items.
  StableVoxels(Stability stability, Index count, Index lost);
  StableVoxels(const StableVoxels&) = delete;

  [[nodiscard]] Indices without(const Indices& items) const;

 private:
  Stability all_;
  Index count_;
  float floor_;  ///< no voxel but a contender can score above it
  Indices contenders_;
  Tile patterns_;  ///< theirs
  Stability theirs_;
};

}  // namespace gyrus::design
