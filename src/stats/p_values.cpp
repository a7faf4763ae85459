#include "gyrus/stats/p_values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gyrus::stats {

PValues p_values(const Tally& tally) {
  std::vector<float> maxima(tally.maxima.begin(), tally.maxima.end());
  std::ranges::sort(maxima);
  const auto from_count = [&](auto reached) {
    return (1 + static_cast<double>(reached)) / (1 + static_cast<double>(maxima.size()));
  };
  const Array missing =
      Array::Constant(tally.observed.size(), std::numeric_limits<double>::quiet_NaN());
  PValues p{missing, missing};
  for (Index voxel = 0; voxel < missing.size(); ++voxel) {
    if (!std::isfinite(tally.observed[voxel])) continue;
    p.uncorrected[voxel] = from_count(tally.reached[voxel]);
    const float size = tally.two_sided ? std::abs(tally.observed[voxel]) : tally.observed[voxel];
    p.family_wise[voxel] = from_count(maxima.end() - std::ranges::lower_bound(maxima, size));
  }
  return p;
}

PValues both_hold(const PValues& first, const PValues& second) {
  const auto larger = [](double a, double b) {
    return std::isnan(a) ? a : std::max(a, std::isnan(b) ? 1 : b);
  };
  return {first.uncorrected.binaryExpr(second.uncorrected, larger),
          first.family_wise.binaryExpr(second.family_wise, larger)};
}

Array false_discovery_rates(const Array& p) {
  Indices tested;
  for (Index voxel = 0; voxel < p.size(); ++voxel) {
    if (!std::isnan(p[voxel])) tested.push_back(voxel);
  }
  std::ranges::sort(tested, {}, [&](Index voxel) { return p[voxel]; });
  Array q = p;
  double least = 1;
  for (Index rank = std::ssize(tested); rank > 0; --rank) {
    const Index voxel = tested[rank - 1];
    least =
        std::min(least, p[voxel] * static_cast<double>(tested.size()) / static_cast<double>(rank));
    q[voxel] = least;
  }
  return q;
}

}  // namespace gyrus::stats
