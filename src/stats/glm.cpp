#include "gyrus/stats/glm.hpp"

#include "lagged.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

using compute::Update;
using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double strongest_memory = 0.98;

Vector to_unit_lengths(const Matrix& x) {
  const Array lengths = x.colwise().norm().transpose();
  return (lengths > 0).select(lengths.inverse(), 1);
}

Rows times(const Matrix& left, const Rows& right) {
  return left * right.matrix();
}

}  // namespace

LinearModel::LinearModel(const Matrix& conditions, const Matrix& nuisance)
    : nuisance_(nuisance.rows(), 0), scales_(to_unit_lengths(conditions)) {
  if (nuisance.cols() > 0) {
    nuisance_ =
        orthonormal(principal_axes(nuisance * to_unit_lengths(nuisance).asDiagonal()).vectors);
  }
  conditions_ = without(nuisance_, conditions);
  for (Index column = 0; column < conditions.cols(); ++column) {
    if ((scales_[column] * conditions_.col(column)).squaredNorm() < negligible_share)
      conditions_.col(column).setZero();
  }
  const Matrix scaled = conditions_ * scales_.asDiagonal();
  const Eigensystem all = eigensystem(gram(scaled));
  const Index rank = (all.values.array() > 100 * negligible_share).count();
  spectrum_ = {all.values.tail(rank), all.vectors.rightCols(rank)};
  axes_ = scaled * spectrum_.vectors * spectrum_.values.array().rsqrt().matrix().asDiagonal();
}

Matrix LinearModel::basis() const {
  Matrix basis = nuisance_;
  append_columns(basis, axes_);
  return basis;
}

bool LinearModel::can_estimate(const Vector& weights) const {
  const Vector scaled = scales_.cwiseProduct(weights);
  return without(spectrum_.vectors, scaled).norm() <= 1e-4 * scaled.norm();
}

Matrix LinearModel::estimators(const MatrixRef& weights) const {
  return axes_ * (spectrum_.values.array().rsqrt().matrix().asDiagonal() *
                  (spectrum_.vectors.transpose() * (scales_.asDiagonal() * weights)));
}

GlmFit::GlmFit(compute::Device& host, const LinearModel& model, const Matrix& weights, bool whitens)
    : host_(host), whitens_(whitens), freedom_(static_cast<double>(model.freedom())) {
  const Matrix given = model.basis();
  const Matrix moved = neighbour_sums(given, 1, {{0, given.rows()}});
  const Eigensystem lags = eigensystem(given.transpose() * moved);
  const Matrix basis = given * lags.vectors;
  lags_ = lags.values;
  ends_ = basis(Indices{0, basis.rows() - 1}, Eigen::all).transpose();
  sums_ = model.estimators(weights).transpose() * basis;
  to_coefficients_ = compute::Buffer(host, basis.transpose());
  minus_fit_ = compute::Buffer(host, -basis);
  to_lagged_ = compute::Buffer(host, (moved * lags.vectors).transpose());
}

// With autocorrelation a, the noise's precision is 1 + a^2 on the diagonal, -a beside it, and a^2
// less at both ends. In this basis that is a diagonal less a term of rank two, so Woodbury's
// identity solves every voxel's own system without factorising it.
Estimates GlmFit::operator()(compute::Block responses) const {
  Tile residuals = compute::download(host_, responses);
  Tile coefficients(lags_.size(), responses.columns);
  Tile lagged(lags_.size(), responses.columns);
  host_.multiply(to_coefficients_.block(), responses, block_of(coefficients), Update::assign);
  host_.multiply(minus_fit_.block(), block_of(coefficients), block_of(residuals), Update::add);
  host_.multiply(to_lagged_.block(), block_of(residuals), block_of(lagged), Update::assign);

  const auto volumes = static_cast<double>(responses.rows);
  const LagSums sums(residuals, {{0, responses.rows}});
  const VoxelRow memory = (sums.squares > 0 && VoxelRow::Constant(responses.columns, whitens_) > 0)
                              .select(sums.products / sums.squares * volumes / (volumes - 1), 0)
                              .min(strongest_memory)
                              .max(-strongest_memory);
  const VoxelRow square = memory.square();
  const Rows edges = residuals(Indices{0, responses.rows - 1}, Eigen::all).cast<double>();

  const Rows inverse = (times(-lags_.matrix(), memory).rowwise() + (1 + square)).inverse();
  const Rows gradient =
      -(lagged.cast<double>().array().rowwise() * memory + times(ends_, edges.rowwise() * square));
  const auto first = ends_.col(0);
  const auto last = ends_.col(1);
  Matrix pairs(ends_.rows(), 3);
  pairs << first.cwiseAbs2(), first.cwiseProduct(last), last.cwiseAbs2();
  const Rows overlap = times(pairs.transpose(), inverse).rowwise() * square;
  const VoxelRow gain =
      square / ((1 - overlap.row(0)) * (1 - overlap.row(2)) - overlap.row(1).square());
  const VoxelRow first_first = gain * (1 - overlap.row(2));
  const VoxelRow first_last = gain * overlap.row(1);
  const VoxelRow last_last = gain * (1 - overlap.row(0));

  const Rows at_ends = times(ends_.transpose(), inverse * gradient);
  Rows pull(2, responses.columns);
  pull << first_first * at_ends.row(0) + first_last * at_ends.row(1),
      first_last * at_ends.row(0) + last_last * at_ends.row(1);
  const Rows step = inverse * (gradient + times(ends_, pull));
  const VoxelRow noise =
      ((1 + square) * sums.squares - 2 * memory * sums.products -
       square * edges.square().colwise().sum() - Rows(gradient * step).colwise().sum())
          .max(0) /
      freedom_;

  const Rows by_first = times(sums_ * first.asDiagonal(), inverse);
  const Rows by_last = times(sums_ * last.asDiagonal(), inverse);
  const Rows spread =
      times(sums_.cwiseAbs2(), inverse) + by_first.square().rowwise() * first_first +
      (2 * by_first * by_last).rowwise() * first_last + by_last.square().rowwise() * last_last;
  return {times(sums_, coefficients.cast<double>().array() + step).cast<float>(),
          (spread.rowwise() * noise).cast<float>()};
}

// The series of Hill's Algorithm 395 (1970). It needs no tail probability, which could underflow.
double z_of_t(double t, double freedom) {
  const double a = freedom - 0.5;
  const double b = 48 * a * a;
  const double y = a * std::log1p(t * t / freedom);
  const double second = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b);
  return std::copysign((1 + (y + 3 - second) / b) * std::sqrt(y), t);
}

}  // namespace gyrus::stats
