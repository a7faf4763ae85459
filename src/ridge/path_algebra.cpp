#include "path_algebra.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "gyrus/core/linalg.hpp"

namespace gyrus::ridge {
namespace {

/// Closer than this, the error of calling two eigenvalues equal is below that of dividing by
/// their difference in single precision.
constexpr double tie = 1e-5;
constexpr double float_precision = 1e-7;

/// Cuts at the widest gaps until each cluster is narrower than a tie.
std::vector<Range> clusters_of(const Vector& values) {
  std::vector<Range> clusters;
  std::vector<Range> open;
  for (Index i = 0; i < values.size(); ++i) {
    if (i == 0 || values[i] - values[i - 1] > tie * values[i]) open.push_back({i, i});
    ++open.back().end;
  }
  while (!open.empty()) {
    const Range range = open.back();
    open.pop_back();
    if (values[range.end - 1] - values[range.begin] <= tie * values[range.end - 1]) {
      clusters.push_back(range);
      continue;
    }
    Index cut = 0;
    const Index gaps = range.size() - 1;
    (values.segment(range.begin + 1, gaps) - values.segment(range.begin, gaps)).maxCoeff(&cut);
    open.push_back({range.begin, range.begin + cut + 1});
    open.push_back({range.begin + cut + 1, range.end});
  }
  return clusters;
}

}  // namespace

PartialFractions split_fractions(Spectrum& spectrum) {
  Vector& values = spectrum.eigenvalues;
  for (const Range cluster : clusters_of(values)) {
    if (cluster.size() == 1) continue;
    auto held_out = spectrum.held_out.middleCols(cluster.begin, cluster.size());
    auto basis = spectrum.basis.middleCols(cluster.begin, cluster.size());
    auto coupling = spectrum.coupling.middleRows(cluster.begin, cluster.size());
    const Matrix turn = eigensystem(gram(held_out)).vectors;
    held_out = held_out * turn;
    basis = basis * turn;
    coupling = turn.transpose() * coupling;
    auto tied = values.segment(cluster.begin, cluster.size());
    tied.setConstant(tied.mean());
  }
  PartialFractions fractions{.cauchy = gram(spectrum.held_out.leftCols(spectrum.rank()))};
  fractions.diagonal = fractions.cauchy.diagonal();
  for (Index j = 0; j < values.size(); ++j) {
    auto column = fractions.cauchy.col(j).array();
    column =
        (values.array() == values[j]).select(0, column * values[j] / (values[j] - values.array()));
  }
  return fractions;
}

Nodes choose_nodes(const Array& points, const Vector& eigenvalues) {
  // Every term of a path is a mix of 1, f and f^2 for eigenvalues within the spectrum.
  constexpr double probes_per_decade = 8;
  Array probes;
  if (eigenvalues.size() > 0) {
    const double low = std::log10(eigenvalues.minCoeff());
    const double high = std::log10(eigenvalues.maxCoeff());
    const auto count = static_cast<Index>(16 + probes_per_decade * (high - low));
    probes = (Array::LinSpaced(count, low, high) * std::log(10.0)).exp();
  }
  Matrix terms = Matrix::Ones(points.size(), 2 * probes.size() + 1);
  for (Index i = 0; i < probes.size(); ++i) {
    terms.col(2 * i) = probes[i] / (probes[i] + points);
    terms.col(2 * i + 1) = terms.col(2 * i).cwiseAbs2();
  }
  Skeleton skeleton = row_skeleton(terms, float_precision);
  return {points(skeleton.rows), std::move(skeleton.weights)};
}

Border::Border(Spectrum& spectrum, bool by_sample, double least_penalty)
    : spectrum_(spectrum), by_sample_(by_sample), remainder_gram_(spectrum.border_gram) {
  const Index width = spectrum.border();
  if (by_sample) {
    // A core wider than the samples fits the border exactly, and t is then far smaller than B'y.
    auto remainder = spectrum.basis.rightCols(width);
    remainder -= spectrum.basis.leftCols(spectrum.rank()) * spectrum.coupling;
    remainder_gram_ = gram(remainder);
  }

  // Make B'B the identity, and the Schur complement of the least penalty diagonal.
  const Array squares = spectrum.border_gram.diagonal();
  const Vector norms = (squares > 0).select(squares.sqrt(), 1);
  const auto normalise = norms.cwiseInverse().asDiagonal();
  const Eigensystem own = eigensystem(normalise * spectrum.border_gram * normalise);
  const Index rank = numerical_rank(own.values);
  const Vector lengths = own.values.cwiseMax(float_precision).cwiseSqrt();
  turn_ = normalise * own.vectors * lengths.cwiseInverse().asDiagonal();
  turn_back_ = lengths.asDiagonal() * own.vectors.transpose() * norms.asDiagonal();
  auto used = turn_.rightCols(rank);
  const Matrix& beyond = by_sample ? remainder_gram_ : spectrum.beyond_core;
  const Eigensystem left = eigensystem(used.transpose() * beyond * used);
  const Index spanned = (left.values.array() < 1e-12).count();
  spanned_gram_ = gram(left.vectors.leftCols(spanned).transpose() * turn_back_.bottomRows(rank));
  const Matrix second = eigensystem(used.transpose() * schur(least_penalty) * used).vectors;
  used = used * second;
  turn_back_.bottomRows(rank) = second.transpose() * turn_back_.bottomRows(rank);
  fit_turn_ = turn_;
  fit_turn_.leftCols(width - rank).setZero();

  coupling_ = spectrum.coupling * fit_turn_;
  held_out_ = spectrum.held_out.rightCols(width) * turn_;
}

Array Border::left_on_axes(double penalty) const {
  if (by_sample_) return penalty / (spectrum_.eigenvalues.array() + penalty);
  return -spectrum_.kept(penalty);
}

double Border::scale(double penalty) const {
  return by_sample_ && spectrum_.rank() > 0 ? penalty / (spectrum_.eigenvalues[0] + penalty) : 1;
}

Matrix Border::from_axes(double penalty) const {
  return coupling_.transpose() * (left_on_axes(penalty) / scale(penalty)).matrix().asDiagonal();
}

Matrix Border::held_out_residual(double penalty) const {
  const Matrix fitted = spectrum_.kept(penalty).matrix().asDiagonal() * coupling_;
  return held_out_ - spectrum_.held_out.leftCols(spectrum_.rank()) * fitted;
}

void Border::turn_fit(Matrix& basis) const {
  basis.rightCols(turn_.cols()) = basis.rightCols(turn_.cols()) * fit_turn_;
}

void Border::turn_held_out(Matrix& basis) const {
  basis.rightCols(turn_.cols()) = basis.rightCols(turn_.cols()) * turn_;
}

Matrix Border::schur(double penalty) const {
  const Matrix left =
      gram(left_on_axes(penalty).abs().sqrt().matrix().asDiagonal() * spectrum_.coupling);
  // Where the core spans the border, the rounding of t would decide the weights below this floor.
  const Matrix floor = float_precision * scale(penalty) * spanned_gram_;
  return remainder_gram_ + floor + (by_sample_ ? 1.0 : -1.0) * left;
}

Matrix Border::solution_map(const Matrix& schur, const Vector& variances) const {
  Indices active;
  for (Index i = 0; i < variances.size(); ++i) {
    if (variances[i] > 0) active.push_back(i);
  }
  if (active.empty()) return Matrix::Zero(schur.rows(), schur.cols());
  Matrix system = schur(active, active);
  system.diagonal() += variances(active).cwiseInverse().cwiseMax(1e-13 * system.diagonal());
  const Matrix back = turn_back_(Eigen::all, active);
  return back * system.ldlt().solve(back.transpose());
}

}  // namespace gyrus::ridge
