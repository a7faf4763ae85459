#include "wide_bands.hpp"

#include "gyrus/core/linalg.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

/// Per band. Their error adds 1/64 to the variance of a score, at most.
constexpr Index signal_count = 64;

}  // namespace

WideBands::WideBands(const std::vector<Matrix>& bands, const Matrix& narrow, const Matrix& tested,
                     Index leading, const Whitener& of_tested)
    : tested_(tested.cols()), signals_(tested.rows(), 0) {
  // Or slow axes would stand for large eigenvalues, and the tested columns cancel themselves.
  const Matrix white_narrow = orthonormal(of_tested.apply(narrow));
  std::vector<Matrix> white;
  Matrix all(tested.rows(), 0);
  for (const Matrix& band : bands) {
    white.push_back(without(white_narrow, of_tested.apply(band)).normalized());
    append_columns(all, white.back());
    append_columns(signals_, random_mixtures(band, signal_count).normalized());
  }
  const Eigensystem axes = principal_axes(all);
  const Index rest = axes.values.size() - std::min(leading, axes.values.size() - 1);
  leading_axes_ = of_tested.undo(axes.vectors.rightCols(axes.values.size() - rest));

  // With the median of the other eigenvalues as the penalty.
  Vector fitted = Vector::Ones(axes.values.size());
  fitted.head(rest) =
      axes.values.head(rest).array() / (axes.values.head(rest).array() + axes.values[rest / 2]);
  const auto residual = [&](const Matrix& x) -> Matrix {
    return x - axes.vectors * (fitted.asDiagonal() * (axes.vectors.transpose() * x));
  };
  Matrix columns = tested;
  append_columns(columns, signals_);
  columns = residual(without(white_narrow, of_tested.apply(columns)));
  terms_.push_back(of_tested.undo(residual(columns)));
  for (const Matrix& band : white) {
    const Matrix fit = residual(band * (band.transpose() * columns));
    terms_.push_back(of_tested.undo(fit / axes.values[rest / 2]));
  }
}

Matrix WideBands::without_leak(const Matrix& scored) const {
  const Index bands = std::ssize(terms_) - 1;
  Matrix leaks(bands, terms_.size());
  for (Index band = 0; band < bands; ++band) {
    for (Index term = 0; term <= bands; ++term) {
      leaks(band, term) = terms_[term]
                              .middleCols(tested_ + band * signal_count, signal_count)
                              .cwiseProduct(scored.middleCols(band * signal_count, signal_count))
                              .sum();
    }
    leaks.row(band).normalize();
  }
  // Bands that are nearly alike give nearly the same equation.
  constexpr double slack = 2.5e-5;
  const Matrix fits = leaks.rightCols(bands);
  const Eigensystem normal = eigensystem(gram(fits));
  const Vector inverses = (normal.values.array() + slack * normal.values.maxCoeff()).inverse();
  const Vector shares =
      normal.vectors * inverses.cwiseProduct((fits * normal.vectors).transpose() * leaks.col(0));
  Matrix columns = residuals();
  for (Index band = 0; band < bands; ++band)
    columns -= shares[band] * terms_[band + 1].leftCols(tested_);
  return columns;
}

}  // namespace gyrus::stats
