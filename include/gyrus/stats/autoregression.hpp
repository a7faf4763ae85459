#pragma once

#include <vector>

#include "gyrus/core/matrix.hpp"

namespace gyrus::stats {

/// Stationary AR(2) noise, by its partial autocorrelations. The default is white.
struct Autoregression {
  double first = 0;
  double second = 0;

  /// For innovations of unit variance.
  [[nodiscard]] double variance() const {
    return 1 / ((1 - first * first) * (1 - second * second));
  }
};

/// One process for all columns of `responses`, by restricted maximum likelihood: the residuals'
/// own autocorrelation is biased by the fit. `basis` is orthonormal and spans the regressors.
Autoregression fit_autoregression(const Matrix& basis, const Matrix& responses,
                                  const std::vector<Range>& runs);

/// The banded matrix W that makes such noise white within each run.
class Whitener {
 public:
  /// Any `weights` scale the rows of W.
  Whitener(Autoregression noise, const std::vector<Range>& runs, const Vector& weights = {});

  /// W x.
  [[nodiscard]] Matrix apply(const MatrixRef& x) const;
  /// W^-1 x.
  [[nodiscard]] Matrix undo(Matrix x) const;
  /// The samples that the given rows of W read.
  [[nodiscard]] static Range reach(Range rows) {
    return {std::max<Index>(0, rows.begin - 2), rows.end};
  }
  /// x'W over those samples, for an x that holds only `rows`.
  [[nodiscard]] Matrix pull_back(const MatrixRef& x, Range rows) const;
  [[nodiscard]] const Matrix& taps() const { return taps_; }

 private:
  Matrix taps_;  ///< samples x 3: the weights of a sample and of the two before it
};

/// A Gaussian blur of each column within each run, reflected at its ends. `sigma` is in samples.
Matrix blur(const Matrix& x, double sigma, const std::vector<Range>& runs);

}  // namespace gyrus::stats
