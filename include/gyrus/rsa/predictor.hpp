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

 private:
  friend class Predictor;
  Index count_;
  /// Items x draws, padded.
  Eigen::Matrix<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> places_;
};

struct Partial {
  double correlation;
  double unique_variance;  ///< the R^2 that the predictor adds to the controls'
};

/// It works on `unit` scores, so tau-a stands for Spearman's correlation here.
class Predictor {
 public:
  /// The matrices must outlive it.
  explicit Predictor(const Scored& own, std::vector<const Scored*> controls = {});

  /// NaN where the controls explain either matrix in full.
  [[nodiscard]] Partial partial(const Scored& target) const;

  /// Orders x targets: the partial correlation with the predictor's residual rearranged and the
  /// controls taken out of it again (Dekker, Krackhardt and Snijders, 2007), in standard deviations
  /// of all rearrangements (Mantel, 1967). `device` works in the host's memory.
  [[nodiscard]] Tile statistics(compute::Device& device, const Targets& targets,
                                const Orders& orders) const;

 private:
  /// What the controls leave of a unit vector's squared length; NaN if next to nothing.
  [[nodiscard]] double unexplained(const float* unit) const;

  const Scored& own_;
  std::vector<const Scored*> controls_;
  Tile basis_;               ///< of the controls: orthonormal rows
  Eigen::ArrayXf residual_;  ///< of length 1; empty if there is none
};

}  // namespace gyrus::rsa
