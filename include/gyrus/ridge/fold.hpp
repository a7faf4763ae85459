#pragma once

#include <mutex>
#include <vector>

#include "gyrus/ridge/plan.hpp"

namespace gyrus::ridge {

/// The design as one outer fold sees it: all scales come from its training rows.
class Fold {
 public:
  Fold(const Problem& problem, const Plan& plan, Index number);

  [[nodiscard]] const design::NestedSplit& split() const { return split_; }
  [[nodiscard]] const std::vector<Atom>& atoms() const { return atoms_; }
  /// All samples x columns, centred, scaled, and times band_scales().
  [[nodiscard]] const Matrix& features() const { return features_; }
  [[nodiscard]] const Vector& band_scales() const { return band_scales_; }
  /// Descending.
  [[nodiscard]] const std::vector<double>& alphas() const { return alphas_; }
  /// The atom's XX' over all samples, made on first use. Thread-safe.
  [[nodiscard]] const Matrix& kernel_of(Index atom) const;

 private:
  struct LazyKernel {
    std::once_flag made;
    Matrix value;
  };

  const design::NestedSplit& split_;
  const std::vector<Atom>& atoms_;
  Matrix features_;
  Vector band_scales_;
  std::vector<double> alphas_;
  mutable std::vector<LazyKernel> kernels_;
};

}  // namespace gyrus::ridge
