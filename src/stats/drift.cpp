#include "drift.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#include "subspace.hpp"

namespace gyrus::stats {
namespace {

/// The relative power that counts as drift: a fifth too much, and beyond chance for this many
/// values.
double drift_power(Index values) {
  return 1 + std::max(0.2, 3 * std::sqrt(2 / static_cast<double>(values)));
}

/// Each run's cosines whose frequency lies above `low` and at most `high`, in cycles per sample.
Matrix cosines(const std::vector<Range>& runs, double low, double high) {
  Matrix waves(runs.back().end, 0);
  for (const Range run : runs) {
    const auto length = static_cast<double>(run.size());
    const Array phases =
        Array::LinSpaced(run.size(), 0.5, length - 0.5) * std::numbers::pi / length;
    const Range half_cycles{static_cast<Index>(2 * length * low),
                            static_cast<Index>(2 * length * high)};
    for (const Index count : indices_in(half_cycles.shifted(1))) {
      Vector wave = Vector::Zero(waves.rows());
      wave.segment(run.begin, run.size()) = (static_cast<double>(count) * phases).cos();
      append_columns(waves, wave);
    }
  }
  return waves;
}

/// The whitened residuals' power along `axes`, over their mean power. White noise gives 1.
double relative_power(const NoiseModel& model, const Matrix& axes, const Matrix& probes,
                      const std::vector<Range>& runs) {
  const Whitener whitener(model.noise, runs);
  const Matrix fitted = orthonormal(whitener.apply(model.basis));
  const Matrix white = whitener.apply(probes);
  const RowVector squares = white.colwise().squaredNorm();
  const RowVector residual =
      (squares - (fitted.transpose() * white).colwise().squaredNorm()).cwiseMax(1e-12 * squares);
  const Matrix along = orthonormal(without(fitted, whitener.apply(axes))).transpose() * white;
  const auto freedom = static_cast<double>(fitted.rows() - fitted.cols());
  return along.colwise().squaredNorm().cwiseQuotient(residual).mean() * freedom /
         static_cast<double>(axes.cols());
}

}  // namespace

NoiseModel fit_noise(const Matrix& basis, const Matrix& tested, const Matrix& probes,
                     const Sampling& sampling) {
  const std::vector<Range>& runs = sampling.runs;
  NoiseModel model{basis, fit_autoregression(basis, probes, runs)};
  const auto longest = static_cast<double>(std::ranges::max(runs, {}, &Range::size).size());
  const double two_blocks =
      static_cast<double>(sampling.blocks.count()) / static_cast<double>(2 * basis.rows());
  double low = 0;
  double high = 1.25 / longest;
  while (high < two_blocks) {
    const Matrix axes = added_axes(model.basis, cosines(runs, low, high), basis.rows());
    low = std::exchange(high, 1.5 * high);
    if (axes.cols() == 0) continue;
    if (relative_power(model, axes, probes, runs) < drift_power(axes.cols() * probes.cols())) break;
    Matrix wider = model.basis;
    append_columns(wider, axes);
    if (without(wider.rightCols(wider.cols() - basis.cols()), tested).squaredNorm() <
        1e-6 * tested.squaredNorm())
      break;
    model = {wider, fit_autoregression(wider, probes, runs)};
  }
  return model;
}

}  // namespace gyrus::stats
