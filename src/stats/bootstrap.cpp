#include "gyrus/stats/bootstrap.hpp"

#include <map>

#include "gyrus/core/random.hpp"

namespace gyrus::stats {
namespace {

constexpr double tail = 0.025;

/// Resamples x values: the share of each resample that each value makes up.
Matrix resampled_shares(std::uint64_t seed, Index resamples, Index count) {
  Matrix counts = Matrix::Zero(resamples, count);
  for (Index resample = 0; resample < resamples; ++resample) {
    RandomStream random(seed, "bootstrap", resample);
    for (Index i = 0; i < count; ++i) ++counts(resample, random.below(count));
  }
  return counts / static_cast<double>(count);
}

/// How far the interval reaches below and above the mean.
std::pair<double, double> reach(const Matrix& shares, const Vector& centred) {
  const double deviation = centred.norm() / std::sqrt(centred.size());
  if (deviation == 0) return {0, 0};
  const Array means = shares * centred / deviation;
  const Array squares = shares * (centred / deviation).cwiseAbs2();
  const Array variances = squares - means.square();
  Array pivots = means / (variances > 1e-12).select(variances, 0).sqrt();
  pivots = pivots.isNaN().select(0, pivots);
  const Index outside =
      std::max<Index>(0, static_cast<Index>(tail * static_cast<double>(pivots.size() + 1)) - 1);
  const auto ranked = [&](Index rank) {
    std::nth_element(pivots.begin(), pivots.begin() + rank, pivots.end());
    return deviation * pivots[rank];
  };
  const double below = ranked(pivots.size() - 1 - outside);
  return {below, -ranked(outside)};
}

}  // namespace

MeanIntervals bootstrap_means(const Matrix& values, std::uint64_t seed, Index resamples) {
  const Array missing = Array::Constant(values.cols(), NAN);
  MeanIntervals found{values.array().isFinite().colwise().count().cast<double>().transpose(),
                      missing, missing, missing};
  std::map<Index, Indices> by_count;
  for (Index column = 0; column < values.cols(); ++column)
    by_count[static_cast<Index>(found.counts[column])].push_back(column);
  by_count.erase(0);
  for (const auto& [count, columns] : by_count) {
    const Matrix shares = resampled_shares(seed, count < least_resampled ? 0 : resamples, count);
    for (const Index column : columns) {
      Vector present(count);
      std::ranges::copy_if(values.col(column), present.begin(),
                           [](double value) { return std::isfinite(value); });
      const double mean = found.means[column] = present.mean();
      if (shares.rows() == 0) continue;
      const auto [below, above] = reach(shares, present.array() - mean);
      found.lows[column] = mean - below;
      found.highs[column] = mean + above;
    }
  }
  return found;
}

}  // namespace gyrus::stats
