#include "gyrus/stats/heights.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <utility>

namespace gyrus::stats {
namespace {

using boost::math::complement;

constexpr double knot_spacing = 0.25;
constexpr double fewest_beyond_knot = 20;
/// Keeps sums of cubes finite.
constexpr float highest = 1e6;

std::vector<float> finite_values(const Tile& maps, Index left_out) {
  std::vector<float> values;
  values.reserve(maps.size());
  for (Index map = 0; map < maps.rows(); ++map) {
    if (map == left_out) continue;
    std::ranges::copy_if(maps.row(map), std::back_inserter(values),
                         [](float value) { return std::isfinite(value); });
  }
  return values;
}

/// The one that has most above the pooled 99th percentile.
Index most_extreme(const Tile& maps) {
  std::vector<float> values = finite_values(maps, -1);
  if (values.empty()) return 0;
  const auto percentile = values.end() - 1 - std::ssize(values) / 100;
  std::ranges::nth_element(values, percentile);
  const auto excess = maps.array() - *percentile;
  Index map = 0;
  (excess > 0).select(excess, 0).cast<double>().rowwise().sum().maxCoeff(&map);
  return map;
}

}  // namespace

std::vector<Knot> learn_knots(const Tile& maps, bool two_sided) {
  const Tile sizes = two_sided ? Tile(maps.cwiseAbs()) : maps;
  std::vector<float> values = finite_values(sizes, most_extreme(sizes));
  if (values.empty()) return {{0, 0}};
  const boost::math::normal normal;
  const double whole = static_cast<double>(values.size()) * (two_sided ? 2 : 1);
  std::vector<Knot> knots;
  if (two_sided) knots.push_back({0, 0});
  auto lowest = values.begin();
  for (int step = two_sided ? 1 : 0;; ++step) {
    const double beyond = whole * cdf(complement(normal, step * knot_spacing));
    if (beyond < (knots.size() < 2 ? 1 : fewest_beyond_knot)) break;
    const auto place = values.end() - static_cast<Index>(beyond);
    std::nth_element(lowest, place, values.end());
    const float value = *place;
    if (!knots.empty() && value <= knots.back().value) continue;
    // Counted, as a statistic such as an accuracy has ties.
    lowest = std::partition(lowest, place, [&](float other) { return other < value; });
    const double share = (static_cast<double>(values.end() - lowest) - 0.5) / whole;
    knots.push_back({value, static_cast<float>(quantile(complement(normal, share)))});
  }
  return knots.empty() ? std::vector<Knot>{{values[0], 0}} : knots;
}

Heights::Heights(Scale scale, std::vector<Knot> knots) : scale_(scale), knots_(std::move(knots)) {}

bool Heights::needs_knots(Scale scale) {
  return scale.kind == Scale::Kind::unknown || (scale.kind != Scale::Kind::z && scale.freedom < 1);
}

void Heights::apply(Eigen::Ref<Eigen::ArrayXf> values) const {
  const auto freedom = static_cast<float>(scale_.freedom);
  if (needs_knots(scale_)) {
    const Eigen::ArrayXf sizes =
        through_knots(scale_.two_sided ? Eigen::ArrayXf(values.abs()) : Eigen::ArrayXf(values));
    for (Index i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) continue;
      values[i] = scale_.two_sided ? std::copysign(sizes[i], values[i]) : sizes[i];
    }
  } else if (scale_.kind == Scale::Kind::correlation || scale_.kind == Scale::Kind::sum) {
    const float bound = scale_.kind == Scale::Kind::sum ? freedom + 1 : 1;
    values *= (freedom / (bound - values.square()).max(1e-6F * bound)).sqrt();
  }
  const float lowest = scale_.two_sided ? -highest : 0;
  for (float& value : values) value = std::isnan(value) ? 0 : value;
  values = values.max(lowest).min(highest);
}

Eigen::ArrayXf Heights::through_knots(const Eigen::ArrayXf& values) const {
  const auto slope = [](Knot from, Knot to) {
    return from.value < to.value ? (to.z - from.z) / (to.value - from.value) : 1.0F;
  };
  // Beyond the last knot the line goes on as over the last unit of z.
  const Knot last = knots_.back();
  const Knot earlier = knots_[std::max<Index>(0, std::ssize(knots_) - 5)];
  Eigen::ArrayXf heights = knots_.front().z + slope(earlier, last) * (values - last.value).max(0);
  for (std::size_t i = 1; i < knots_.size(); ++i) {
    const Knot from = knots_[i - 1];
    heights += slope(from, knots_[i]) * (values.min(knots_[i].value) - from.value).max(0);
  }
  return heights;
}

float Heights::threshold(double p) const {
  const double share = scale_.two_sided ? p / 2 : p;
  return static_cast<float>(
      needs_knots(scale_) || scale_.kind == Scale::Kind::z
          ? quantile(complement(boost::math::normal(), share))
          : quantile(complement(boost::math::students_t(scale_.freedom), share)));
}

}  // namespace gyrus::stats
