#include "gyrus/stats/p_values.hpp"

#include <algorithm>
#include <cmath>

namespace gyrus::stats {
namespace {

double from_count(Index reached, Index draws) {
  return static_cast<double>(1 + reached) / static_cast<double>(1 + draws);
}

}  // namespace

PValues p_values(const Tally& tally) {
  const Array uncorrected = tally.reached.unaryExpr([&](float count) {
    return std::isnan(count) ? NAN : from_count(static_cast<Index>(count), tally.maxima.size());
  });
  return {tally.observed.isFinite().select(uncorrected, NAN),
          family_wise_p(tally.two_sided ? Eigen::ArrayXf(tally.observed.abs()) : tally.observed,
                        tally.maxima)};
}

Array family_wise_p(const Eigen::ArrayXf& sizes, const Eigen::ArrayXf& maxima) {
  std::vector<float> sorted(maxima.begin(), maxima.end());
  std::ranges::sort(sorted);
  return sizes.unaryExpr([&](float size) -> double {
    if (!std::isfinite(size)) return NAN;
    return from_count(sorted.end() - std::ranges::lower_bound(sorted, size), maxima.size());
  });
}

Array p_of_draws(float observed, const Eigen::ArrayXf& maxima) {
  std::vector<float> sorted(maxima.begin(), maxima.end());
  sorted.push_back(observed);
  std::ranges::sort(sorted);
  return maxima.unaryExpr([&](float size) {
    return from_count(sorted.end() - std::ranges::lower_bound(sorted, size) - 1, maxima.size());
  });
}

Array p_across(const Array& p, const Array& least) {
  std::vector<double> sorted(least.begin(), least.end());
  std::ranges::sort(sorted);
  return p.unaryExpr([&](double own) {
    if (std::isnan(own)) return own;
    return std::max(
        own, from_count(std::ranges::upper_bound(sorted, own) - sorted.begin(), least.size()));
  });
}

Array both_hold(const Array& first, const Array& second) {
  return first.binaryExpr(second, [](double a, double b) {
    return std::isnan(a) ? a : std::max(a, std::isnan(b) ? 1 : b);
  });
}

PValues both_hold(const PValues& first, const PValues& second) {
  return {both_hold(first.uncorrected, second.uncorrected),
          both_hold(first.family_wise, second.family_wise)};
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
