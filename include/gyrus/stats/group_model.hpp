#pragma once

#include <optional>
#include <string>

#include "gyrus/core/matrix.hpp"

// A linear model of one value per subject, with a t that allows each subject its own variance.
namespace gyrus::stats {

/// Every member has an entry or a row per subject.
struct GroupModel {
  Vector tested;
  Matrix nuisance;   ///< with the intercept, unless that is tested
  Indices blocks;    ///< from 0: subjects trade places within these
  Indices families;  ///< from 0: subjects who may depend on each other, and so flip together
  Indices levels;    ///< from 0: the groups that are compared, or all 0
  /// The share of each level that must have a voxel, for it to be tested.
  double coverage = 0.5;

  /// The mean of independent subjects.
  static GroupModel of_mean(Index subjects);

  [[nodiscard]] Index subjects() const { return tested.size(); }
  [[nodiscard]] Index family_count() const { return std::ranges::max(families) + 1; }
  [[nodiscard]] bool tests_mean() const { return (tested.array() == tested[0]).all(); }
  /// Why nothing can be tested; empty if it can.
  [[nodiscard]] std::string fault() const;
};

/// The model of the subjects that have a voxel. The rows of the others are zero.
struct GroupFit {
  /// `present` holds 1 or 0 per subject. Empty if they cannot support the test.
  static std::optional<GroupFit> of(const GroupModel& model, const Vector& present);

  Matrix basis;   ///< orthonormal: the nuisance, and last what the tested column adds
  double length;  ///< of that part of the tested column
  /// A subject's weight in the estimate, raised to undo the shrinkage of its residual (HC2).
  Vector say;
  Matrix family_basis;  ///< the sum of `say` x `basis` within each family
  Matrix family_gram;   ///< its Gram matrix
  /// Gives the coefficients of the nuisance from a fit that trusts a subject the less, the more
  /// say it has.
  Matrix wary_fit;
  /// Flips of a very small group's residuals give a t with too light a tail, and are raised by
  /// this.
  double caution = 1;

  [[nodiscard]] auto nuisance() const { return basis.leftCols(basis.cols() - 1); }
  [[nodiscard]] auto own() const { return basis.rightCols<1>(); }
};

}  // namespace gyrus::stats
