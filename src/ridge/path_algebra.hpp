#pragma once

#include <vector>

#include "gyrus/ridge/spectrum.hpp"

// The design's side of the penalty path, in double precision. docs/methods.md derives it.
namespace gyrus::ridge {

/// With f the kept shares and M = R'R, the core's held-out error has the term
///   sum_ij M_ij f_i f_j z_i z_j = sum_i f_i^2 M_ii z_i^2 + 2 f_i z_i (C z)_i.
struct PartialFractions {
  Vector diagonal;  ///< M_ii
  Matrix cauchy;    ///< C
};

/// Turns axes with tied eigenvalues so that M is diagonal among them.
PartialFractions split_fractions(Spectrum& spectrum);

/// Each voxel's path is smooth in the penalty, so a few nodes fix it at all points.
struct Nodes {
  Array penalties;
  Matrix weights;  ///< points x nodes
};

Nodes choose_nodes(const Array& points, const Vector& eigenvalues);

/// The border in coordinates that single precision can carry, however collinear its columns are
/// with each other or with the core. At a core penalty, with H the core's residual maker,
/// a voxel's scores are t = B'H y on the training rows and e on the held-out ones.
class Border {
 public:
  /// `by_sample`: the spectrum's basis is over samples, and is changed in place to hold the part
  /// of the border that the core cannot fit.
  Border(Spectrum& spectrum, bool by_sample, double least_penalty);

  /// t = (the border's rows of the fit basis)'y + scale * from_axes z.
  [[nodiscard]] Matrix from_axes(double penalty) const;
  [[nodiscard]] double scale(double penalty) const;
  /// The border's held-out rows less the core's prediction of them.
  [[nodiscard]] Matrix held_out_residual(double penalty) const;
  /// U'B.
  [[nodiscard]] const Matrix& coupling() const { return coupling_; }
  /// Turns the border's columns of a basis to these coordinates.
  void turn_fit(Matrix& basis) const;
  void turn_held_out(Matrix& basis) const;

  /// B'HB, in the border's own columns.
  [[nodiscard]] Matrix schur(double penalty) const;
  /// The matrix that takes t to the border's weights, for these prior variances of its columns.
  [[nodiscard]] Matrix solution_map(const Matrix& schur, const Vector& variances) const;

 private:
  [[nodiscard]] Array left_on_axes(double penalty) const;

  const Spectrum& spectrum_;
  bool by_sample_;
  Matrix remainder_gram_;
  Matrix spanned_gram_;  ///< B'B over the directions that lie within the core's span
  Matrix turn_;
  Matrix turn_back_;
  Matrix fit_turn_;  ///< without the directions in which the training rows are zero
  Matrix coupling_;
  Matrix held_out_;
};

}  // namespace gyrus::ridge
