#pragma once

#include <span>

#include "gyrus/compute/device.hpp"
#include "gyrus/ridge/fold.hpp"

namespace gyrus::ridge {

/// A family's design on one training set, turned to the principal axes U of its core A:
/// AA' = U diag(l) U'. With the border B, the basis of all fits is [U, B].
struct Spectrum {
  Vector eigenvalues;  ///< l: positive and ascending
  /// For a family that uses sums, T with [U, B] = X T over the batch's summed columns.
  /// Otherwise [U, B] itself, over the training rows.
  Matrix basis;
  Matrix held_out;     ///< the basis continued to the held-out rows: [R, B]
  Matrix coupling;     ///< U'B
  Matrix border_gram;  ///< B'B
  Matrix beyond_core;  ///< B'B - B'UU'B

  [[nodiscard]] Index rank() const { return eigenvalues.size(); }
  [[nodiscard]] Index border() const { return border_gram.rows(); }
  /// The share of each axis that ridge keeps.
  [[nodiscard]] Array kept(double penalty) const {
    return eigenvalues.array() / (eigenvalues.array() + penalty);
  }
};

/// The features centred on one split's training rows, and what a batch's families share there.
class TrainingSet {
 public:
  TrainingSet(const Fold& fold, const Batch& batch, const design::Split& split);

  [[nodiscard]] const design::Split& split() const { return split_; }
  [[nodiscard]] Matrix fit_rows(const Indices& columns) const;
  [[nodiscard]] Matrix held_out_rows(const Indices& columns) const;
  [[nodiscard]] Vector means(const Indices& columns) const { return means_(columns); }

  [[nodiscard]] Spectrum decompose(const Family& family, compute::Device& device) const;
  /// T with U = X T over the family's core columns.
  [[nodiscard]] Matrix core_coefficients(const Family& family, const Spectrum& spectrum) const;
  /// One core atom's term of R.
  [[nodiscard]] Matrix held_out_term(const Family& family, const Spectrum& spectrum,
                                     Index core_part) const;

 private:
  [[nodiscard]] Matrix centred_kernel(std::span<const WeightedAtom> atoms,
                                      const Indices& rows) const;

  const Fold& fold_;
  const Batch& batch_;
  const design::Split& split_;
  Vector means_;
  Matrix gram_;  ///< of the batch's gram_columns
};

/// Where each of `columns` stands in the ascending list `all`.
Indices positions_in(const Indices& all, const Indices& columns);

}  // namespace gyrus::ridge
