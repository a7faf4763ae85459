#pragma once

#include <cstdint>
#include <vector>

#include "gyrus/design/features.hpp"
#include "gyrus/design/folds.hpp"

namespace gyrus::ridge {

/// Banded ridge for several models of one design. A model's kernel is the sum of g_b X_b X_b'
/// over its columns, for a candidate g; a setting is a candidate with a penalty.
struct Problem {
  design::Features features;
  std::vector<design::NestedSplit> folds;
  std::vector<Indices> models;  ///< the columns that each lacks
  Matrix candidates;            ///< candidates x bands
  std::vector<double> alphas;   ///< descending; empty: follow each fold's spectrum
  bool unit_variance = true;    ///< scale columns by their training rows
  bool balance_bands = false;   ///< give every band's kernel the same trace

  [[nodiscard]] Index alpha_count() const;
  /// Settings are numbered by candidate, then from the largest penalty down. Ties go to the first.
  [[nodiscard]] Index settings() const { return candidates.rows() * alpha_count(); }
};

/// Equal weights first, then random ones, from nearly even to nearly one band alone.
Matrix draw_candidates(Index count, Index bands, std::uint64_t seed);

/// Descending penalties, from one that leaves no model to one that leaves no shrinkage.
std::vector<double> alphas_for_spectrum(const Vector& eigenvalues);

}  // namespace gyrus::ridge
