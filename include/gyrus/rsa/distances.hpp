#pragma once

#include "gyrus/rsa/rdm.hpp"

// From patterns to matrices. Patterns are columns, and their features can be streamed.
namespace gyrus::rsa {

enum class Distance {
  correlation,  ///< 1 - r; none for a constant pattern
  euclidean,    ///< squared, per feature
  absolute      ///< Euclidean and not squared: for one feature, the absolute difference
};

/// The sums that all those distances follow from.
class Products {
 public:
  explicit Products(Index items);

  /// Some features x items.
  void add(const MatrixRef& features);
  [[nodiscard]] Rdm distances(Distance kind) const;

 private:
  Matrix products_;
  RowVector sums_;
  double features_ = 0;
};

/// Which item each trial shows, and the independent part of the data that it lies in.
struct Repeats {
  Indices items;
  Indices folds;

  /// Features x items, of features x trials. Every item must have a trial.
  [[nodiscard]] Matrix means(const MatrixRef& trials) const;
  /// Of the item that has the fewest.
  [[nodiscard]] Index least_folds() const;
  /// The trials in each item's first, third, ... fold (0), or in its others (1).
  [[nodiscard]] Indices half(Index which) const;
  [[nodiscard]] Repeats only(const Indices& trials) const;
};

/// What is assumed of the noise, which is estimated from the trials less their items' means.
enum class Noise {
  identity,
  diagonal,
  shrinkage  ///< correlations shrunk towards zero (Schaefer and Strimmer, 2005)
};

/// The squared Mahalanobis distance per feature, from products between different folds alone, so
/// that noise adds nothing on average (Walther et al., 2016).
class Crossnobis {
 public:
  /// Every item needs two folds.
  Crossnobis(const Repeats& repeats, Noise noise);

  /// Some features x trials. Noise is taken to be independent of the features added before.
  void add(const MatrixRef& trials);
  [[nodiscard]] Rdm distances() const;

 private:
  Repeats repeats_;
  Noise noise_;
  std::vector<Indices> by_fold_;
  Matrix counts_;  ///< of trials: items x folds
  Matrix products_;
  double features_ = 0;
};

/// Correlation or Euclidean distances over many small sets of voxels, in single precision.
class VoxelSets {
 public:
  /// `patterns` is items x voxels; a voxel's values are those plus its offset.
  VoxelSets(const Tile& patterns, const Array& offsets, Distance kind);

  /// `out` has room for the pairs. It is all NaN for an empty set.
  void distances(const Indices& voxels, float* out);

 private:
  Index items_;
  Distance kind_;
  Tile centred_;  ///< voxels x items, padded
  Array means_;
  Tile gathered_, products_;
};

}  // namespace gyrus::rsa
