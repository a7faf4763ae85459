#pragma once

#include "gyrus/core/matrix.hpp"
#include "gyrus/stats/scale.hpp"

namespace gyrus::stats {

/// A value of a statistic, and the z that is as rare under the null.
struct Knot {
  float value;
  float z;
};

/// The pooled null of `maps`, which are the observed one and some draws x voxels, in any order.
/// All count alike, which keeps a test exact. The most extreme is left out, lest a signal count.
std::vector<Knot> learn_knots(const Tile& maps, bool two_sided);

/// Turns a statistic into the heights that clusters and TFCE work on: t where it amounts to one,
/// and otherwise z. A height is 0 without data, and negative only in a two-sided test.
class Heights {
 public:
  Heights(Scale scale, std::vector<Knot> knots);

  static bool needs_knots(Scale scale);

  void apply(Eigen::Ref<Eigen::ArrayXf> values) const;
  /// The height that this share of the null exceeds, on both sides together if there are two.
  [[nodiscard]] float threshold(double p) const;

 private:
  [[nodiscard]] Eigen::ArrayXf through_knots(const Eigen::ArrayXf& values) const;

  Scale scale_;
  std::vector<Knot> knots_;
};

}  // namespace gyrus::stats
