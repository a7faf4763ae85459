#include "gyrus/stats/autoregression.hpp"

#include <array>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <utility>

#include "gyrus/core/linalg.hpp"
#include "lagged.hpp"

namespace gyrus::stats {
namespace {

/// Of a partial autocorrelation.
constexpr double bound = 0.98;

/// Products of the basis Q and the responses Y under some symmetric matrix A.
struct Moments {
  Matrix basis;       ///< Q'AQ
  Matrix cross;       ///< Q'AY
  RowVector squares;  ///< the diagonal of Y'AY
};

Moments moments_under(const Matrix& basis, const Matrix& responses, const Matrix& moved_basis,
                      const Matrix& moved_responses) {
  return {moved_basis.transpose() * basis, moved_basis.transpose() * responses,
          moved_responses.cwiseProduct(responses).colwise().sum()};
}

/// W'W is banded Toeplitz but for the two samples at each end of a run, so three sets of moments
/// give the likelihood of any process without another pass over the samples.
class Likelihood {
 public:
  Likelihood(const Matrix& basis, const Matrix& responses, const std::vector<Range>& runs)
      : basis_(basis), responses_(responses) {
    lags_[0] = moments_under(basis, responses, basis, responses);
    for (const Index lag : {1, 2}) {
      lags_[lag] = moments_under(basis, responses, neighbour_sums(basis, lag, runs),
                                 neighbour_sums(responses, lag, runs));
    }
    for (const Range run : runs) {
      ends_.insert(ends_.end(), {run.begin, run.end - 1});
      beside_ends_.insert(beside_ends_.end(), {run.begin + 1, run.end - 2});
    }
  }

  /// Minus twice the restricted log-likelihood per voxel.
  [[nodiscard]] double cost(Autoregression noise) const {
    const double a = noise.first * (1 - noise.second);
    const double b = noise.second;
    const auto edges = [&](const Matrix& x) {
      Matrix rows(2 * ends_.size(), x.cols());
      rows << a * x(ends_, Eigen::all) + b * x(beside_ends_, Eigen::all), b * x(ends_, Eigen::all);
      return rows;
    };
    const Matrix basis_edges = edges(basis_);
    const Matrix response_edges = edges(responses_);
    const Moments edge = moments_under(basis_edges, response_edges, basis_edges, response_edges);
    const auto whitened = [&](auto part) -> Matrix {
      return (1 + a * a + b * b) * (lags_[0].*part) + a * (b - 1) * (lags_[1].*part) -
             b * (lags_[2].*part) - edge.*part;
    };

    const Matrix factor = cholesky(whitened(&Moments::basis));
    const RowVector total = whitened(&Moments::squares);
    const RowVector fitted = solve_lower(factor, whitened(&Moments::cross)).colwise().squaredNorm();
    const RowVector residual = (total - fitted).cwiseMax(1e-12 * total);
    const auto freedom = static_cast<double>(basis_.rows() - basis_.cols());
    const auto runs = static_cast<double>(ends_.size()) / 2;
    return freedom * residual.array().log().mean() + 2 * factor.diagonal().array().log().sum() -
           runs * (std::log(1 - noise.first * noise.first) + 2 * std::log(1 - b * b));
  }

 private:
  const Matrix& basis_;
  const Matrix& responses_;
  std::array<Moments, 3> lags_;
  Indices ends_, beside_ends_;
};

}  // namespace

Autoregression fit_autoregression(const Matrix& basis, const Matrix& responses,
                                  const std::vector<Range>& runs) {
  Autoregression noise;
  if (responses.cols() == 0) return noise;
  const Likelihood likelihood(basis, responses, runs);
  // The two parameters are nearly orthogonal, so a few turns of line searches converge.
  constexpr int bits = 9;
  for (int turn = 0; turn < 10; ++turn) {
    const Autoregression before = noise;
    for (double* parameter : {&noise.first, &noise.second}) {
      const auto cost = [&](double value) {
        *parameter = value;
        return likelihood.cost(noise);
      };
      *parameter = boost::math::tools::brent_find_minima(cost, -bound, bound, bits).first;
    }
    if (std::hypot(noise.first - before.first, noise.second - before.second) < 1e-2) break;
  }
  return noise;
}

Whitener::Whitener(Autoregression noise, const std::vector<Range>& runs, const Vector& weights)
    : taps_(runs.back().end, 3) {
  const auto [first, second] = noise;
  taps_.rowwise() = Eigen::RowVector3d(1, -first * (1 - second), -second);
  const double start = std::sqrt(1 - second * second);
  for (const Range run : runs) {
    taps_.row(run.begin) << start * std::sqrt(1 - first * first), 0, 0;
    if (run.size() > 1) taps_.row(run.begin + 1) << start, -start * first, 0;
  }
  if (weights.size() > 0) taps_ = weights.asDiagonal() * taps_;
}

Matrix Whitener::undo(Matrix x) const {
  for (auto column : x.colwise()) {
    double last = 0;
    double before_last = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      column[i] = (column[i] - taps_(i, 1) * last - taps_(i, 2) * before_last) / taps_(i, 0);
      before_last = std::exchange(last, column[i]);
    }
  }
  return x;
}

Matrix Whitener::apply(const MatrixRef& x) const {
  Matrix white = taps_.col(0).asDiagonal() * x;
  for (const Index lag : {1, 2}) {
    const Index length = x.rows() - lag;
    white.bottomRows(length) += taps_.col(lag).tail(length).asDiagonal() * x.topRows(length);
  }
  return white;
}

Matrix Whitener::pull_back(const MatrixRef& x, Range rows) const {
  const Range read = reach(rows);
  Matrix pulled = Matrix::Zero(read.size(), x.cols());
  for (const Index lag : {0, 1, 2}) {
    const Range from = rows.overlap({lag, rows.end});
    if (from.empty()) continue;
    pulled.middleRows(from.begin - lag - read.begin, from.size()) +=
        taps_.col(lag).segment(from.begin, from.size()).asDiagonal() * x.bottomRows(from.size());
  }
  return pulled.transpose();
}

Matrix blur(const Matrix& x, double sigma, const std::vector<Range>& runs) {
  const Index radius = std::lround(4 * sigma);
  const auto reach = static_cast<double>(radius);
  Vector bell = (-0.5 * (Array::LinSpaced(2 * radius + 1, -reach, reach) / sigma).square()).exp();
  bell /= bell.sum();
  Matrix blurred(x.rows(), x.cols());
  for (const Range run : runs) {
    const Index period = 2 * run.size();
    Vector padded(run.size() + 2 * radius);
    Indices source;
    for (Index i = -radius; i < run.size() + radius; ++i) {
      const Index phase = (i % period + period) % period;
      source.push_back(run.begin + std::min(phase, period - 1 - phase));
    }
    for (Index column = 0; column < x.cols(); ++column) {
      for (Index i = 0; i < padded.size(); ++i) padded[i] = x(source[i], column);
      for (Index i = 0; i < run.size(); ++i) {
        blurred(run.begin + i, column) = bell.dot(padded.segment(i, bell.size()));
      }
    }
  }
  return blurred;
}

}  // namespace gyrus::stats
