#pragma once

#include <span>

#include "gyrus/core/range.hpp"

// The loops over voxels of the stability selection, in the widest instructions at hand.
namespace gyrus::design {

/// In floats.
inline constexpr Index widest_vector = 64;

/// The members of a Stability. Each matrix has rows of `voxels` floats.
struct StabilitySums {
  const float* patterns;
  const float* means;
  const float* products;
  Index voxels;
  const Index* repeats;  ///< by item, then by repetition
  Index repetitions;
  Index items;
};

/// `scratch` holds widest_vector floats per repetition.
void score_stability(const StabilitySums& sums, std::span<const Index> without, Range voxels,
                     float* scratch, float* out);

/// Lists the places of the values above `floor`, and returns their count.
Index find_above(std::span<const float> values, float floor, Index* places);

}  // namespace gyrus::design
