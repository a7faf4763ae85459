#pragma once

#include <cstdint>

#include "gyrus/compute/device.hpp"
#include "gyrus/rsa/compare.hpp"

// One matrix against many, perhaps with others held fixed, and under permutations of its items.
namespace gyrus::rsa {

/// The matrices that stay in place.
class Targets {
 public:
  Targets(Index count, Index pairs);
  explicit Targets(std::span<const Scored> matrices);

  void set(Index number, const Scored& matrix);
  [[nodiscard]] Index count() const { return units_.rows(); }

 private:
  friend class Predictor;
  Tile units_;
  Array item_shares_;  ///< NaN for one that does not vary
};

/// Rearrangements of the items. Draw k depends on the seed and k alone, and -1 moves nothing.
class Orders {
 public:
  Orders(std::uint64_t seed, Index items, Range draws);

  [[nodiscard]] Index count() const { return count_; }

 private:
  friend class Predictor;
  Index count_;
  /// Items x draws, padded.
  Eigen::Matrix<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> places_;
};

/// An observed statistic less what rounding may take from a draw that ties with it.
inline Eigen::ArrayXf allowing_for_rounding(const Eigen::ArrayXf& observed) {
  return observed - 1e-5F * (1 + observed.abs());
}

struct Partial {
  double correlation;
  double unique_variance;  ///< the R^2 that the predictor adds to the controls'
};

/// It works on `unit` scores, so tau-a stands for Spearman's correlation here.
class Predictor {
 public:
  /// The matrices must outlive it.
  explicit Predictor(const Scored& own, std::vector<const Scored*> controls = {});

  /// The same with the controls' squares and cubes held fixed too, for `statistics`. Two matrices
  /// that follow a control along a curve keep a linear partial correlation that is not their own.
  [[nodiscard]] Predictor beyond_curves() const;

  /// NaN where the controls explain either matrix in full.
  [[nodiscard]] Partial partial(const Scored& target) const;

  /// Orders x targets: the partial correlation with the predictor's residual rearranged and the
  /// controls taken out of it again (Dekker, Krackhardt and Snijders, 2007), in standard deviations
  /// of all rearrangements (Mantel, 1967). `device` works in the host's memory.
  [[nodiscard]] Tile statistics(compute::Device& device, const Targets& targets,
                                const Orders& orders) const;

 private:
  void hold_fixed(const Eigen::ArrayXf& unit);
  /// What the controls leave of a unit vector's squared length; NaN if next to nothing.
  [[nodiscard]] double unexplained(const float* unit) const;

  const Scored& own_;
  std::vector<const Scored*> controls_;
  Tile basis_;               ///< of the controls: orthonormal rows
  Eigen::ArrayXf residual_;  ///< of length 1; empty if there is none
};

}  // namespace gyrus::rsa
