#pragma once

#include <memory>
#include <vector>

#include "gyrus/design/features.hpp"
#include "gyrus/stats/noise.hpp"

namespace gyrus::stats {

class WideBands;

/// What the test of voxels with one kind of noise needs. Rows follow the blocks' order.
struct WhitenedContrast {
  Whitener whitener;
  Matrix others;             ///< orthonormal, whitened
  Matrix others_unwhitened;  ///< the same columns before whitening
  Matrix own;                ///< whitened, orthogonal to the others, with evened-out variances
  Matrix inflated;           ///< `own` without the shrinkage that projection put on each block
  /// In a time series: these weights of the squared residuals estimate the scores' sum of squares.
  RowVector to_variance;
};

/// Some columns against all the others: the part of them that the others do not explain.
class Contrast {
 public:
  Contrast(const design::Features& features, const Indices& tested, const Sampling& sampling);

  [[nodiscard]] const Sampling& sampling() const { return sampling_; }
  /// False where the others are too wide to be projected out whole.
  [[nodiscard]] bool removes_all_others() const { return !wide_; }
  /// What is projected out: orthonormal, with rows in the blocks' order.
  [[nodiscard]] const Matrix& others() const { return others_; }
  /// The same with the columns of `removed`, which cleaning took out of a subject's responses.
  [[nodiscard]] Matrix others_with(const Matrix& removed) const;
  /// The columns that are scored; the last may be zero.
  [[nodiscard]] Index width() const;

  /// How many blocks carry the tested part, for typical noise. Zero if the others explain it all.
  [[nodiscard]] double effective_blocks(const Matrix& removed = {}) const;

  /// `probes` is samples x some voxels, from which the noise of a time series is estimated.
  [[nodiscard]] SubjectNoise noise_of(const Matrix& probes, const Matrix& removed = {}) const;
  [[nodiscard]] WhitenedContrast whitened(const SubjectNoise& noise, int kind) const;

 private:
  /// `own` less what `basis` holds beyond the others.
  [[nodiscard]] Matrix beyond(const Matrix& basis, const Matrix& own) const;

  const Sampling& sampling_;
  Matrix others_;
  Matrix own_;
  std::shared_ptr<const WideBands> wide_;
};

/// With fewer, sign flips are too coarse a picture of the noise.
inline constexpr double least_effective_blocks = 6;

}  // namespace gyrus::stats
