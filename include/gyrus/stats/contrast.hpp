#pragma once

#include <optional>
#include <vector>

#include "gyrus/design/features.hpp"
#include "gyrus/stats/autoregression.hpp"
#include "gyrus/stats/blocks.hpp"

namespace gyrus::stats {

/// How a design's samples were taken.
struct Sampling {
  std::vector<Range> runs;
  std::optional<double> tr;  ///< seconds; set for a time series
  Blocks blocks;
};

/// What one subject's test needs of the design. Rows follow the blocks' order.
struct WhitenedContrast {
  Whitener whitener;
  Matrix others;             ///< orthonormal, whitened
  Matrix others_unwhitened;  ///< the same columns before whitening
  Matrix own;                ///< whitened, orthogonal to the others, with evened-out variances
  Matrix inflated;           ///< `own` without the shrinkage that projection put on each block
};

/// Some columns against all the others: the part of them that the others do not explain.
class Contrast {
 public:
  Contrast(const design::Features& features, const Indices& tested, const Sampling& sampling);

  /// False where the others are too wide to be projected out whole. The flip test alone is then
  /// not valid, and a voxel must also pass the test of its gain in held-out error.
  [[nodiscard]] bool removes_all_others() const { return removes_all_others_; }
  [[nodiscard]] Index others_rank() const { return others_.cols(); }
  /// At most this many columns are scored.
  [[nodiscard]] Index width() const;

  /// How many blocks carry the tested part, for typical noise. Zero if the others explain it all.
  [[nodiscard]] double effective_blocks() const;

  /// `probes` is samples x some voxels, from which the noise of a time series is estimated.
  /// Drift that an AR(2) cannot whiten joins the others, as cosines.
  /// So do the columns of `removed`, which cleaning took out of this subject's responses.
  [[nodiscard]] WhitenedContrast for_subject(const Matrix& probes,
                                             const Matrix& removed = {}) const;

 private:
  const Sampling& sampling_;
  Matrix others_;
  Matrix own_;
  bool removes_all_others_ = true;
};

/// With fewer, sign flips are too coarse a picture of the noise.
inline constexpr double least_effective_blocks = 6;

}  // namespace gyrus::stats
