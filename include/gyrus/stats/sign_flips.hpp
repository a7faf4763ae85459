#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/core/shuffles.hpp"
#include "gyrus/stats/blocks.hpp"

namespace gyrus::stats {

/// The draws of a null: one sign per block, the same for every voxel, map and subject.
class SignFlips {
 public:
  SignFlips(std::uint64_t seed, Index blocks, Index wanted);
  /// A block is an item, and flips where a draw changes its label.
  explicit SignFlips(const Shuffles& labels);

  [[nodiscard]] Index count() const { return count_; }
  /// The draws are every pattern that keeps the first block's sign, except the observed one.
  [[nodiscard]] bool exhaustive() const { return exhaustive_; }
  /// Draws x blocks.
  [[nodiscard]] Tile signs(Range draws) const;

 private:
  std::uint64_t seed_ = 0;
  Index blocks_;
  bool exhaustive_ = false;
  Index count_;
  std::optional<Shuffles> labels_;
};

/// Those draws as operators on a device, each with one row per draw.
class SignOperators {
 public:
  enum class Kind {
    signs,
    /// Over the pairs of neighbours: -2 s_i s_j where they touch.
    neighbours,
    /// Over all pairs: 1 for a block with itself, 2 s_i s_j for two that do not touch.
    pairs
  };

  SignOperators(compute::Device& device, const SignFlips& flips, const Blocks& blocks);

  /// Valid until a call for other draws.
  compute::Block get(Kind kind, Range draws);

 private:
  [[nodiscard]] Tile make(Kind kind, Range draws) const;

  compute::Device& device_;
  SignFlips flips_;
  Eigen::RowVectorXf touching_;
  std::map<std::pair<Range, Kind>, compute::Buffer> made_;
  Index bytes_ = 0;
  Range last_;
};

}  // namespace gyrus::stats
