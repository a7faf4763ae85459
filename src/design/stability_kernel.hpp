#pragma once

#include <span>

#include "gyrus/core/range.hpp"

// The loop over voxels of the stability selection, in the widest instructions at hand.
namespace gyrus::design {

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

/// Works out what `sums` is to point at.
void sum_products(const StabilitySums& sums, float* means, float* products);

/// Writes a score per voxel.
void score_stability(const StabilitySums& sums, std::span<const Index> without, float* out);

}  // namespace gyrus::design
