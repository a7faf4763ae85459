#include "flip_bias.hpp"

#include <array>
#include <span>

#include "lagged.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

constexpr std::array memories{-0.9, -0.75, -0.6, -0.45, -0.3, -0.15, 0.0, 0.15,
                              0.3,  0.45,  0.6,  0.7,   0.8,  0.85,  0.9, 0.95};

/// Beyond it, too few of those strengths would lie above the typical one.
constexpr double most_typical = 0.6;

/// For x with a column per sample: L'x, where LL' is the covariance of AR(1) noise of variance 1
/// after it was whitened for the `typical` memory of each run.
Matrix coloured(Matrix x, double memory, const std::vector<Range>& runs,
                std::span<const double> typical) {
  for (Index number = 0; const Range run : runs) {
    const double removed = typical[number++];
    x.col(run.begin) *= std::sqrt(1 - removed * removed);
    for (Index sample = run.begin; sample + 1 < run.end; ++sample)
      x.col(sample) -= removed * x.col(sample + 1);
    for (Index sample = run.end - 1; sample > run.begin; --sample) {
      x.col(sample - 1) += memory * x.col(sample);
      x.col(sample) *= std::sqrt(1 - memory * memory);
    }
  }
  return x;
}

/// What projecting an orthonormal basis out takes from the noise's expected sums of squares and of
/// products at lag one. `moved` is its neighbour sums, without what is projected out already.
std::vector<Eigen::Array2d> losses(const Matrix& basis, const Matrix& moved,
                                   const std::vector<Range>& runs,
                                   std::span<const double> typical) {
  const Matrix partner = (moved - basis * (basis.transpose() * moved) / 2).transpose();
  const Matrix own = basis.transpose();
  std::vector<Eigen::Array2d> lost;
  for (const double memory : memories) {
    const Matrix noise = coloured(own, memory, runs, typical);
    lost.emplace_back(noise.squaredNorm(),
                      noise.cwiseProduct(coloured(partner, memory, runs, typical)).sum());
  }
  return lost;
}

}  // namespace

FlipBias::FlipBias(const RunModels& white, std::vector<double> typical)
    : white_(white), typical_(std::move(typical)), left_(memories.size(), Eigen::Array2d::Zero()) {
  for (Index number = 0; const LinearModel& model : white.models) {
    double& removed = typical_[number++];
    removed = std::clamp(removed, 0.0, most_typical);
    const Matrix& nuisance = model.nuisance();
    const std::vector<Range> run{{0, nuisance.rows()}};
    const auto lost = losses(nuisance, neighbour_sums(nuisance, 1, run), run, {&removed, 1});
    const auto later = static_cast<double>(nuisance.rows() - 1);
    const double first = 1 - removed * removed;
    for (std::size_t i = 0; i < memories.size(); ++i) {
      const double excess = memories[i] - removed;
      const double squares = first + later * (first - 2 * removed * excess);
      const double products =
          excess * (std::sqrt(first) + (later - 1) * (1 - removed * memories[i]));
      left_[i] += Eigen::Array2d(squares, products) - lost[i];
    }
  }
}

Matrix FlipBias::without_nuisance(Matrix x) const {
  for (std::size_t run = 0; run < white_.runs.size(); ++run) {
    auto rows = x.middleRows(white_.runs[run].begin, white_.runs[run].size());
    rows = without(white_.models[run].nuisance(), rows);
  }
  return x;
}

std::vector<ContrastTerms::Expected> FlipBias::tabulate(const Vector& estimator,
                                                        const std::vector<Range>& blocks,
                                                        const Matrix& shared,
                                                        const Vector& axis) const {
  const std::vector<Range>& runs = white_.runs;
  const Vector inside = shared.transpose() * axis;
  const Matrix others =
      shared * eigensystem(inside * inside.transpose()).vectors.leftCols(shared.cols() - 1);
  const auto lost =
      losses(others, without_nuisance(neighbour_sums(others, 1, runs)), runs, typical_);

  Matrix terms = Matrix::Zero(estimator.size(), std::ssize(blocks));
  for (Index i = 0; const Range block : blocks)
    terms.col(i++).segment(block.begin, block.size()) =
        estimator.segment(block.begin, block.size());
  terms = without(others, without_nuisance(terms)).transpose().eval();

  std::vector<ContrastTerms::Expected> table;
  for (std::size_t i = 0; i < memories.size(); ++i) {
    const Eigen::Array2d left = left_[i] - lost[i];
    const Matrix noise = coloured(terms, memories[i], runs, typical_);
    const double deviation = noise.colwise().sum().norm();
    table.push_back({left[1] / left[0], std::max(1.0, deviation / noise.norm()),
                     deviation / std::sqrt(left[0])});
  }
  return table;
}

}  // namespace gyrus::stats
