#pragma once

#include "gyrus/core/matrix.hpp"

// Ways to make a phrase's vector from those of its modifier u and its head v, after Mitchell and
// Lapata (2008). A lone word is a head, and keeps its own vector under each of them.
namespace gyrus::semantics {

/// Phrases x dimensions.
struct Constituents {
  Matrix modifiers;  ///< zero for a lone word
  Matrix heads;
  Indices lone_words;
};

/// weight u + (1 - weight) v.
Matrix weighted_sum(const Constituents& words, double weight);

/// u v, by element.
Matrix product(const Constituents& words);

/// v, stretched by `factor` along u.
Matrix dilation(const Constituents& words, double factor);

}  // namespace gyrus::semantics
