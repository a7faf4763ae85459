#include "gyrus/semantics/buffet.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "gyrus/core/linalg.hpp"

namespace gyrus::semantics {
namespace {

/// That one item has alone. With four items, the prior gives more a chance of about 1e-7.
constexpr Index most_own_features = 9;

double harmonic_number(Index n) {
  return Array::LinSpaced(n, 1, static_cast<double>(n)).inverse().sum();
}

/// Of the precision of A given Z, in units of the noise's.
Eigen::LLT<Matrix> factor_precision(const Matrix& features, const BuffetState& state) {
  Matrix precision = features.transpose() * features;
  precision.diagonal().array() += std::pow(state.noise / state.feature_scale, 2);
  return precision.llt();
}

Index draw_by_log_weights(const Array& log_weights, RandomStream& random) {
  const Array weights = (log_weights - log_weights.maxCoeff()).exp();
  double left = random.uniform() * weights.sum();
  Index choice = 0;
  while (choice + 1 < weights.size() && (left -= weights[choice]) > 0) ++choice;
  return choice;
}

/// The density of one item's data, given the other items and the features that it shares with
/// them. Switching a feature costs one pass over the dimensions.
class Predictive {
 public:
  /// The item's row of `others` is zero.
  Predictive(const Matrix& others, const Matrix& data, Index item, const Vector& held,
             const BuffetState& state, double dimensions)
      : state_(state),
        dimensions_(dimensions),
        covariance_(
            factor_precision(others, state).solve(Matrix::Identity(held.size(), held.size()))),
        means_(data.transpose() * others * covariance_),
        held_(held),
        residual_(data.row(item).transpose() - means_ * held),
        spread_(held.dot(covariance_ * held)) {}

  [[nodiscard]] const Vector& held() const { return held_; }

  void toggle(Index feature) {
    const double change = 1 - 2 * held_[feature];
    spread_ += 2 * change * covariance_.col(feature).dot(held_) + covariance_(feature, feature);
    residual_ -= change * means_.col(feature);
    held_[feature] += change;
  }

  /// `own` counts the features that no other item has.
  [[nodiscard]] double log_density(Index own) const {
    const double variance = std::pow(state_.noise, 2) * (1 + spread_) +
                            std::pow(state_.feature_scale, 2) * static_cast<double>(own);
    return -(dimensions_ * std::log(variance) + residual_.squaredNorm() / variance) / 2;
  }

 private:
  const BuffetState& state_;
  double dimensions_;
  Matrix covariance_;
  Matrix means_;  ///< dimensions x features
  Vector held_;
  Vector residual_;
  double spread_;
};

}  // namespace

BuffetChain::BuffetChain(const Matrix& data, RandomStream random)
    : random_(random), state_{Matrix(data.rows(), 1)} {
  set_data(data);
  for (double& held : state_.features.reshaped()) held = static_cast<double>(random_.below(2));
  state_.features(0, 0) = 1;
}

void BuffetChain::set_data(const Matrix& data) {
  dimensions_ = static_cast<double>(data.cols());
  data_ = data;
  if (data.cols() <= data.rows()) return;
  const Eigensystem axes = principal_axes(data);
  data_ = axes.vectors * axes.values.cwiseSqrt().asDiagonal();
}

void BuffetChain::sweep() {
  for (Index item = 0; item < data_.rows(); ++item) update_item(item);
  update_by_proposals();
  double gamma = 0;
  for (Index k = 0; k <= state_.features.cols(); ++k) gamma -= std::log(random_.uniform());
  state_.concentration = gamma / (1 + harmonic_number(data_.rows()));
}

void BuffetChain::update_item(Index item) {
  const auto items = static_cast<double>(data_.rows());
  Matrix& features = state_.features;
  const RowVector counts = features.colwise().sum() - features.row(item);
  Indices shared;
  for (Index k = 0; k < counts.size(); ++k) {
    if (counts[k] > 0) shared.push_back(k);
  }
  // In order of age, the scan would depend on the state, and bias the chain.
  random_.shuffle(shared);
  Index own = features.cols() - std::ssize(shared);
  Matrix others = features(Eigen::all, shared);
  const Vector held = others.row(item);
  others.row(item).setZero();

  Predictive predictive(others, data_, item, held, state_, dimensions_);
  for (Index k = 0; k < held.size(); ++k) {
    const double log_odds = std::log(counts[shared[k]] / (items - counts[shared[k]]));
    const double kept = predictive.log_density(own) + held[k] * log_odds;
    predictive.toggle(k);
    const double toggled = predictive.log_density(own) + (1 - held[k]) * log_odds;
    if (random_.uniform() < 1 / (1 + std::exp(toggled - kept))) predictive.toggle(k);
  }
  own = draw_by_log_weights(Array::NullaryExpr(most_own_features + 1,
                                               [&](Index count) {
                                                 const auto k = static_cast<double>(count);
                                                 return predictive.log_density(count) +
                                                        k * std::log(state_.concentration / items) -
                                                        std::lgamma(k + 1);
                                               }),
                            random_);

  features.setZero(others.rows(), others.cols() + own);
  features.leftCols(others.cols()) = others;
  features.row(item).head(others.cols()) = predictive.held();
  features.row(item).tail(own).setOnes();
}

/// Metropolis steps, all with symmetric proposals.
void BuffetChain::update_by_proposals() {
  double current = log_density();
  const auto propose = [&](const auto& change) {
    BuffetState proposal = state_;
    change(proposal);
    const double proposed = log_density(proposal);
    if (!(std::log(random_.uniform()) < proposed - current)) return;
    state_ = std::move(proposal);
    current = proposed;
  };
  // One item at a time cannot leave a mode in which a feature stands for a sum of true ones.
  const Index count = state_.features.cols();
  for (Index step = 0; count > 1 && step < count; ++step) {
    const Index target = random_.below(count);
    const Index source = (target + 1 + random_.below(count - 1)) % count;
    const Vector either = (state_.features.col(target) - state_.features.col(source)).cwiseAbs();
    if (either.any()) propose([&](BuffetState& state) { state.features.col(target) = either; });
  }
  const auto step = [&](Index rows) {
    return std::exp(2 * random_.normal() / std::sqrt(1 + static_cast<double>(rows) * dimensions_));
  };
  for (int round = 0; round < 3; ++round) {
    propose([&](BuffetState& state) { state.noise *= step(data_.rows()); });
    propose([&](BuffetState& state) { state.feature_scale *= step(count); });
  }
}

double BuffetChain::log_density(const BuffetState& state) const {
  const auto items = static_cast<double>(data_.rows());
  const auto count = static_cast<double>(state.features.cols());
  const double log_noise = std::log(state.noise);
  const double log_scale = std::log(state.feature_scale);
  const Eigen::LLT<Matrix> factor = factor_precision(state.features, state);
  const double explained = factor.matrixL().solve(state.features.transpose() * data_).squaredNorm();
  const double likelihood = -dimensions_ * ((items - count) * log_noise + count * log_scale +
                                            factor.matrixLLT().diagonal().array().log().sum()) -
                            (data_.squaredNorm() - explained) / (2 * state.noise * state.noise);

  double prior = count * std::log(state.concentration) - std::lgamma(count + 1) -
                 state.concentration * (1 + harmonic_number(data_.rows())) -
                 (log_noise * log_noise + log_scale * log_scale) / 2;
  for (const double holders : RowVector(state.features.colwise().sum())) {
    prior += std::lgamma(items - holders + 1) + std::lgamma(holders) - std::lgamma(items + 1);
  }
  return likelihood + prior;
}

double split_r_hat(const Matrix& traces) {
  const Index length = traces.rows() / 2;
  Matrix halves(length, 2 * traces.cols());
  halves << traces.topRows(length), traces.bottomRows(length);
  const RowVector means = halves.colwise().mean();
  const double within =
      (halves.rowwise() - means).squaredNorm() / static_cast<double>((length - 1) * halves.cols());
  const double between =
      (means.array() - means.mean()).square().sum() / static_cast<double>(halves.cols() - 1);
  if (within == 0 && between == 0) return 1;
  return std::sqrt(1 - 1 / static_cast<double>(length) + between / within);
}

}  // namespace gyrus::semantics
