#include "gyrus/stats/tail.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace gyrus::stats {
namespace {

constexpr Index shortest_tail = 49;
constexpr Index longest_tail = 250;
constexpr double least_distinct_share = 0.9;
/// Of Anderson and Darling's statistic, which a true tail passes about 19 times in 20.
constexpr double worst_fit = 1.1;

/// A Pareto excess x with shape / scale = `bend` is exponential after this. Infinite past its end.
double straightened(double x, double bend) {
  return bend * x <= -1 ? INFINITY : std::log1p(bend * x) / bend;
}

/// Of descending values, against the exponential distribution with their mean.
double anderson_darling(const Array& values) {
  const Array scaled = (values / values.mean()).max(1e-9);
  const auto count = static_cast<double>(values.size());
  const Array odd = Array::LinSpaced(values.size(), 1, 2 * count - 1);
  return -count - (odd * ((-(-scaled).expm1()).log().reverse() - scaled)).sum() / count;
}

void keep_largest(std::vector<float>& values, Index count) {
  std::nth_element(values.begin(), values.begin() + count - 1, values.end(), std::greater());
  values.resize(count);
}

}  // namespace

Index Tail::length(Index draws) {
  return draws / 10 < shortest_tail ? 0 : 1 + std::min(draws / 10, longest_tail);
}

std::optional<Tail> Tail::fit(std::vector<float> values, Index draws) {
  const Index count = length(draws) - 1;
  if (count < 0 || std::ssize(values) <= count) return std::nullopt;
  keep_largest(values, count + 1);
  std::ranges::sort(values, std::greater());
  const Array excess = Eigen::ArrayXf::Map(values.data(), count).cast<double>() - values.back();
  Tail tail;
  tail.start_ = values.back();
  tail.count_ = static_cast<double>(count);
  tail.share_ = (tail.count_ + 1) / static_cast<double>(draws + 1);
  const auto distinct =
      static_cast<double>((excess.head(count - 1) > excess.tail(count - 1)).count());
  if (!excess.allFinite() || distinct < least_distinct_share * tail.count_) return std::nullopt;

  // Evenly spaced shapes, each with the scale that gives the observed median. Tails that end sooner
  // are left out: those of real statistics flatten further out, so they would give p too small.
  const Array shapes = Array::LinSpaced(24, -0.175, 0.975);
  tail.bends_ = ((shapes * std::log(2)).exp() - 1) / excess[count / 2];
  tail.sums_ = tail.weights_ = shapes;
  for (Index i = 0; i < shapes.size(); ++i) {
    const double bend = tail.bends_[i];
    const bool is_possible = bend * excess[0] > -1;
    tail.sums_[i] = is_possible ? (1 + bend * excess).log().sum() / bend : 1;
    // The likelihood, with the scale integrated out.
    tail.weights_[i] =
        is_possible ? -bend * tail.sums_[i] - tail.count_ * std::log(tail.sums_[i]) : -INFINITY;
  }
  Index best = 0;
  const double most = tail.weights_.maxCoeff(&best);
  tail.weights_ = tail.weights_.unaryExpr([&](double weight) { return std::exp(weight - most); });
  tail.weights_ /= tail.weights_.sum();
  // The fit is judged over all shapes, as a tail that ends too soon only makes p larger.
  double misfit = INFINITY;
  for (const double bend :
       {tail.bends_[best], -0.5 / excess[0], -0.75 / excess[0], -0.9 / excess[0]})
    misfit = std::min(misfit, anderson_darling((1 + bend * excess).log() / bend));
  return misfit <= worst_fit ? std::optional(tail) : std::nullopt;
}

double Tail::p(double value) const {
  double beyond = 0;
  for (Index i = 0; i < bends_.size(); ++i) {
    const double excess = straightened(std::max(0.0, value - start_), bends_[i]);
    beyond += weights_[i] * std::pow(1 + excess / sums_[i], -count_);
  }
  return std::max<double>(share_ * beyond, std::numeric_limits<float>::min());
}

Array voxel_tails(compute::Device& device, Statistic& statistic, const Tally& tally, Index draws) {
  const Index voxels = tally.observed.size();
  const Index length = Tail::length(draws);
  Array p = Array::Constant(voxels, NAN);
  Indices needed;
  for (Index voxel = 0; voxel < voxels && length > 0; ++voxel) {
    if (std::isfinite(tally.observed[voxel]) && tally.reached[voxel] < enough_reached)
      needed.push_back(voxel);
  }
  if (needed.empty()) return p;
  const auto size_of = [&](float value) { return tally.two_sided ? std::abs(value) : value; };
  std::vector<std::vector<float>> largest(needed.size());
  std::vector<float> floors(needed.size(), -INFINITY);
  Tile values;
  for (const Range some : split_by_length({0, draws}, tail_rows)) {
    values.resize(some.size(), voxels);
    download_draws(device, statistic, some, values);
    for (Index row = 0; row < some.size(); ++row) {
      for (std::size_t i = 0; i < needed.size(); ++i) {
        const float value = size_of(values(row, needed[i]));
        if (value > floors[i]) largest[i].push_back(value);
        if (std::ssize(largest[i]) < 2 * length) continue;
        keep_largest(largest[i], length);
        floors[i] = largest[i].back();
      }
    }
  }
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (const auto tail = Tail::fit(std::move(largest[i]), draws))
      p[needed[i]] = tail->p(size_of(tally.observed[needed[i]]));
  }
  return p;
}

Array family_wise_tail(const Tally& tally, Array family_wise) {
  const Index draws = tally.maxima.size();
  const auto tail = Tail::fit({tally.maxima.begin(), tally.maxima.end()}, draws);
  const double precise = (0.5 + enough_reached) / static_cast<double>(draws + 1);
  for (Index voxel = 0; tail && voxel < family_wise.size(); ++voxel) {
    const float value = tally.observed[voxel];
    // Capped, so that no voxel gets a larger p than one with a lower statistic.
    if (family_wise[voxel] < precise)
      family_wise[voxel] = std::min(precise, tail->p(tally.two_sided ? std::abs(value) : value));
  }
  return family_wise;
}

}  // namespace gyrus::stats
