#include "gyrus/ridge/leave_one_out.hpp"

#include "gyrus/core/random.hpp"
#include "gyrus/ridge/problem.hpp"

namespace gyrus::ridge {
namespace {

using compute::Block;
using compute::Update;

/// A factor's rows are taken this many at a time, each group from its diagonal on.
constexpr Index rows_at_once = 12;

/// The eigensystem of a centred kernel without its constant vector. Null axes have the value 0.
Eigensystem centred_axes(const MatrixRef& kernel) {
  const Index samples = kernel.rows();
  const double above_all = 2 * std::max(kernel.trace(), 1e-100);
  const Eigensystem all = eigensystem(kernel.array() + above_all / static_cast<double>(samples));
  Eigensystem axes{all.values.head(samples - 1), all.vectors.leftCols(samples - 1)};
  axes.values.head(samples - numerical_rank(all.values)).setZero();
  return axes;
}

/// With the shares w of the axes U that a penalty leaves in the residual, the leave-one-out
/// residuals are U diag(w) U'y, each divided by its element of that operator's diagonal.
struct Residuals {
  Residuals(const Eigensystem& axes, const std::vector<double>& alphas)
      : shares(axes.values.size(), std::ssize(alphas)) {
    for (Index i = 0; i < shares.cols(); ++i) {
      // Scaled by a constant that cancels.
      shares.col(i) = (axes.values[0] + alphas[i]) / (axes.values.array() + alphas[i]);
    }
    scales = (axes.vectors.cwiseAbs2() * shares).cwiseInverse();
  }

  Matrix shares;  ///< axes x penalties
  Matrix scales;  ///< samples x penalties
};

/// The error is so smooth a function of the penalty that a few penalties' give the others' to
/// within single precision. Which ones is found on every axis and on some random responses.
Skeleton spanning_penalties(const Eigensystem& axes, const Residuals& residuals) {
  constexpr Index random_count = 16;
  constexpr double tolerance = 1e-6;
  const Index count = axes.values.size();
  RandomStream random(0, "probes");
  const Matrix probes =
      Matrix::NullaryExpr(count, random_count, [&] { return random.uniform() - 0.5; });
  Matrix errors(residuals.shares.cols(), count + random_count);
  errors.leftCols(count) = (residuals.scales.cwiseAbs2().transpose() * axes.vectors.cwiseAbs2())
                               .cwiseProduct(residuals.shares.cwiseAbs2().transpose());
  for (Index i = 0; i < errors.rows(); ++i) {
    const Matrix plain = axes.vectors * (residuals.shares.col(i).asDiagonal() * probes);
    errors.row(i).tail(random_count) =
        (residuals.scales.col(i).asDiagonal() * plain).colwise().squaredNorm();
  }
  const RowVector largest = errors.colwise().maxCoeff();
  return row_skeleton(errors * largest.cwiseInverse().asDiagonal(),
                      tolerance * std::sqrt(static_cast<double>(errors.cols())));
}

Matrix triangular_factor(const Eigensystem& axes, const Residuals& residuals, Index penalty) {
  const Matrix plain =
      kernel(axes.vectors * residuals.shares.col(penalty).cwiseSqrt().asDiagonal());
  Matrix form = gram(residuals.scales.col(penalty).asDiagonal() * plain);
  // The form is singular, along the constant at least.
  form.diagonal().array() += 1e-12 * form.trace();
  return cholesky(std::move(form)).transpose();
}

Eigen::Map<Eigen::ArrayXf> row_of(Block block, Index row) {
  return {block.row(row).data, block.columns};
}

}  // namespace

LeaveOneOut::LeaveOneOut(compute::Device& device, const Matrix& kernel, Index training,
                         std::vector<double> alphas)
    : device_(device) {
  const Eigensystem axes = centred_axes(kernel.topLeftCorner(training, training));
  if (alphas.empty()) {
    alphas = alphas_for_spectrum(axes.values);
    std::ranges::sort(alphas);
  }
  const Residuals residuals(axes, alphas);
  const Skeleton skeleton = spanning_penalties(axes, residuals);
  Matrix to_errors(skeleton.weights.rows(), std::ssize(skeleton.rows) * rows_at_once);
  for (Index i = 0; i < std::ssize(skeleton.rows); ++i) {
    factors_.emplace_back(device, triangular_factor(axes, residuals, skeleton.rows[i]));
    to_errors.middleCols(i * rows_at_once, rows_at_once).colwise() = skeleton.weights.col(i);
  }
  to_errors_ = {device, to_errors};

  const Index rank = (axes.values.array() > 0).count();
  const double largest = rank > 0 ? axes.values.maxCoeff() : 1;
  alphas_ = (Array::Map(alphas.data(), std::ssize(alphas)) / largest).min(1e15).cast<float>();
  eigenvalues_ = (axes.values.tail(rank) / largest).cast<float>();
  to_axes_ = {device, axes.vectors.rightCols(rank).transpose()};
  to_held_out_ = {device, kernel.bottomLeftCorner(kernel.rows() - training, training) *
                              axes.vectors.rightCols(rank) / largest};
}

LeaveOneOut::Fit LeaveOneOut::fit(const Tile& responses) {
  const Index training = to_axes_.block().columns;
  Fit fit{Tile(to_held_out_.block().rows, responses.cols()), Eigen::ArrayXf(responses.cols())};
  const auto block_of = [](const Tile& tile) {
    return Block{const_cast<float*>(tile.data()), tile.rows(), tile.cols(), tile.cols()};
  };
  for (const Range voxels : split_by_length({0, responses.cols()}, device_.grain().voxels)) {
    const Index width = voxels.size();
    const Block y = strip_.resize(device_, training, width);
    device_.copy(block_of(responses).slice({0, training}).strip(voxels), y);

    const Block squares = squares_.resize(device_, to_errors_.block().columns, width);
    device_.clear(squares);
    for (Index i = 0; i < std::ssize(factors_); ++i) {
      for (Index top = 0; top < training; top += rows_at_once) {
        const Range rest{top, training};
        const Range rows = rest.overlap({0, top + rows_at_once});
        device_.multiply(factors_[i].block().slice(rows).strip(rest), y.slice(rest),
                         squares.slice(rows.shifted(i * rows_at_once - top)), Update::add_square);
      }
    }
    const Block errors = errors_.resize(device_, alphas_.size(), width);
    const Block least = least_.resize(device_, 2, width);
    device_.multiply(to_errors_.block(), squares, errors, Update::assign);
    device_.find_least(errors, least);
    fit.error.segment(voxels.begin, width) = row_of(least, 0);

    const Eigen::ArrayXf chosen = alphas_(row_of(least, 1).cast<Index>().eval());
    const Block scores = scores_.resize(device_, eigenvalues_.size(), width);
    device_.multiply(to_axes_.block(), y, scores, Update::assign);
    for (Index axis = 0; axis < scores.rows; ++axis)
      row_of(scores, axis) /= chosen + eigenvalues_[axis];
    device_.multiply(to_held_out_.block(), scores, block_of(fit.predictions).strip(voxels),
                     Update::assign);
  }
  return fit;
}

LeaveOneOut::Cost LeaveOneOut::cost(Index training, Index held_out, Index alphas) {
  constexpr Index usual_factors = 10;
  const Index most = alphas > 0 ? alphas : std::ssize(alphas_for_spectrum({}));
  const auto factors = static_cast<double>(std::min(most, usual_factors));
  const auto n = static_cast<double>(training);
  const auto all = static_cast<double>(training + held_out);
  return {(30 + 6 * factors) * n * n * n, n * (factors * n / 2 + all),
          4 * all * (static_cast<double>(std::min<Index>(most, 30) + 12) * n + 1000)};
}

}  // namespace gyrus::ridge
