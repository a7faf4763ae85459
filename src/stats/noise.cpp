#include "gyrus/stats/noise.hpp"

#include <algorithm>

#include "drift.hpp"
#include "gyrus/core/linalg.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

double median(Array values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// Per column, that z. NaN for a column of zeros.
Array memories(const Tile& residuals) {
  Eigen::RowVectorXf squares = residuals.row(0).cwiseAbs2();
  Eigen::RowVectorXf products = Eigen::RowVectorXf::Zero(residuals.cols());
  for (Index row = 1; row < residuals.rows(); ++row) {
    squares += residuals.row(row).cwiseAbs2();
    products += residuals.row(row).cwiseProduct(residuals.row(row - 1));
  }
  return products.cwiseQuotient(squares).cast<double>().transpose().array().atanh();
}

/// The median over the probes, so that a response in some of them does not count as noise.
Vector sample_weights(const Matrix& white_residuals, const Matrix& white_basis) {
  constexpr double normal_median = 0.455;  // of a squared normal value
  const Array freedom = (1 - white_basis.rowwise().squaredNorm().array()).max(0.2);
  Eigen::ArrayXXd squares = white_residuals.array().square().colwise() / freedom;
  for (auto probe : squares.colwise()) probe /= median(probe) + 1e-300;
  // Twice the usual variance, and far beyond the chance spread of a median of this many.
  const double noisy = 1 + std::max(1.0, 6 / normal_median / std::sqrt(squares.cols()));
  Vector weights = Vector::Ones(squares.rows());
  for (Index sample = 0; sample < weights.size(); ++sample) {
    const double variance = median(squares.row(sample).transpose());
    if (variance > noisy) weights[sample] = 1 / std::sqrt(std::min(variance, 1e4));
  }
  return weights;
}

}  // namespace

SubjectNoise::SubjectNoise(const Matrix& basis, const Matrix& tested, const Matrix& probes,
                           const Sampling& sampling)
    // Long blocks bear some error in the whitening, and real responses lose by too much of it.
    : kind_step_(0.6 - 0.3 * sampling.blocks.brevity()) {
  NoiseModel model = fit_noise(basis, tested, probes, sampling);
  basis_ = std::move(model.basis);
  typical_ = model.noise;
  Matrix fitted;
  const auto residuals_under = [&](const Whitener& whitener) {
    fitted = orthonormal(whitener.apply(basis_));
    return without(fitted, whitener.apply(probes));
  };
  Matrix white = residuals_under(Whitener(typical_, sampling.runs));
  weights_ = sample_weights(white, fitted);
  const Whitener weighted(typical_, sampling.runs, weights_);
  if (weights_.minCoeff() < 1) white = residuals_under(weighted);
  const Array each = memories(weighted.undo(white).cast<float>());
  typical_memory_ = median(each.isFinite().select(each, 0));
}

Autoregression SubjectNoise::process(int kind) const {
  constexpr double longest = 0.98;
  const double first = std::tanh(std::atanh(typical_.first) + kind * kind_step_);
  return {std::clamp(first, -longest, longest), typical_.second};
}

std::vector<int> SubjectNoise::kinds_of(const Tile& residuals) const {
  std::vector<int> kinds;
  for (const double memory : memories(residuals)) {
    const double steps = std::isfinite(memory) ? (memory - typical_memory_) / kind_step_ : 0;
    kinds.push_back(std::clamp<int>(std::lround(steps), -farthest_kind, farthest_kind));
  }
  return kinds;
}

}  // namespace gyrus::stats
