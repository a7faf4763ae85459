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
  const auto some = Eigen::seq(0, Eigen::last, ceil_div(squares.rows(), 256));
  for (auto probe : squares.colwise()) probe *= 1 / (median(probe(some)) + 1e-300);
  // Twice the usual variance, and far beyond the chance spread of a median of this many.
  const double noisy = 1 + std::max(1.0, 6 / normal_median / std::sqrt(squares.cols()));
  Array above = Array::Zero(squares.rows());
  for (const auto& probe : squares.colwise()) above += (probe > noisy).cast<double>();
  Vector weights = Vector::Ones(squares.rows());
  for (Index sample = 0; sample < weights.size(); ++sample) {
    if (2 * above[sample] > static_cast<double>(squares.cols()))
      weights[sample] = 1 / std::sqrt(std::min(median(squares.row(sample).transpose()), 1e4));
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
  const Whitener unweighted(typical_, sampling.runs);
  const Matrix fitted = orthonormal(unweighted.apply(basis_));
  Matrix white = unweighted.apply(probes);
  white -= fitted * (fitted.transpose() * white);
  weights_ = sample_weights(white, fitted);

  const Whitener whitener(typical_, sampling.runs, weights_);
  const Matrix weighted = orthonormal(whitener.apply(basis_));
  const Matrix coefficients = whitener.pull_back(weighted, {0, probes.rows()}) * probes;
  const Array each = memories((probes - whitener.undo(weighted) * coefficients).cast<float>());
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
