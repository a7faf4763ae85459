#pragma once

#include <vector>

#include "gyrus/ridge/problem.hpp"

// Which models and candidates share an eigendecomposition. docs/methods.md gives the algebra.
namespace gyrus::ridge {

/// Columns that every setting weighs alike: a band, or the part of it that some model lacks.
struct Atom {
  Index band;
  Indices columns;
};

/// One model with one candidate.
struct Member {
  Index model;
  Index candidate;
  double core_scale;      ///< its core weights over the family's
  Vector border_weights;  ///< per border column; zero where the model lacks it
  Index slot = 0;         ///< its place in the batch, by model and then by candidate
};

struct WeightedAtom {
  Index atom;
  double weight;
  auto operator<=>(const WeightedAtom&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// Members whose wide atoms, the core, have the same weights up to a factor. Only the core is
/// decomposed. The few columns of the border enter each setting through a Schur complement.
struct Family {
  std::vector<WeightedAtom> core;
  Indices core_columns;
  Vector core_roots;  ///< the square root of each core column's weight
  Indices border;
  std::vector<Member> members;
  bool primal = false;     ///< decompose the Gram matrix rather than the kernel
  bool uses_sums = false;  ///< meet the responses through X'y rather than sample by sample
};

/// In single-precision multiply-adds or their equal in time, for one outer fold.
struct Cost {
  double setup = 0;
  double per_voxel = 0;
  double bytes = 0;
  double bytes_per_voxel = 0;  ///< of a tile
};

struct Slot {
  Index model;
  Index candidate;
  auto operator<=>(const Slot&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// Families whose operators are held in memory together.
struct Batch {
  std::vector<Family> families;
  std::vector<Slot> slots;
  Indices summed_columns;  ///< of the families that use sums, ascending
  Indices gram_columns;    ///< of the primal cores, ascending
  Cost search;
  Cost fit;

  [[nodiscard]] Range slots_of(Index model) const;
};

struct Plan {
  std::vector<Atom> atoms;
  std::vector<Batch> batches;
  double fold_bytes = 0;  ///< the most that a fold and its decompositions hold
};

/// The cheapest grouping for about this many voxels.
Plan make_plan(const Problem& problem, Index voxels, Index widest_border);

}  // namespace gyrus::ridge
