#include "gyrus/rsa/distances.hpp"

#include <set>

#include "gyrus/core/linalg.hpp"
#include "kernels.hpp"

namespace gyrus::rsa {
namespace {

/// Below this share of the terms that it comes from, a difference is rounding.
constexpr double rounding = 1e-13;

/// Per item, its folds.
std::vector<std::set<Index>> folds_by_item(const Repeats& repeats) {
  std::vector<std::set<Index>> folds(std::ranges::max(repeats.items) + 1);
  for (std::size_t trial = 0; trial < repeats.items.size(); ++trial)
    folds[repeats.items[trial]].insert(repeats.folds[trial]);
  return folds;
}

/// Of rows with unit variance over `freedom` degrees of freedom.
Matrix shrunk_correlations(const Matrix& residuals, double freedom) {
  const auto trials = static_cast<double>(residuals.cols());
  const Matrix sums = kernel(residuals);
  const Matrix squares = residuals.cwiseAbs2();
  // Both are sums over the pairs of different rows.
  const double size =
      (sums.squaredNorm() - sums.diagonal().squaredNorm()) / std::pow(trials - 1, 2);
  const double fourth =
      (squares.colwise().sum().squaredNorm() - squares.squaredNorm()) / (trials - 1);
  const double error = trials / (freedom * freedom) * (fourth - size);
  // The floor keeps the matrix invertible where there are more voxels than trials.
  const double shrinkage = size > 0 ? std::clamp(error / size, 1e-6, 1.0) : 1;
  Matrix correlations = (1 - shrinkage) / freedom * sums;
  correlations.diagonal().setOnes();
  return correlations;
}

Matrix whitened(const MatrixRef& trials, const Repeats& repeats, Noise noise) {
  if (noise == Noise::identity) return trials;
  const Matrix means = repeats.means(trials);
  const Matrix residuals = trials - means(Eigen::all, repeats.items);
  const auto freedom = static_cast<double>(trials.cols() - means.cols());
  const Array squares = residuals.rowwise().squaredNorm();
  // A voxel that repeats itself exactly has no noise to be measured in, and is left out.
  const Vector scales = (squares > rounding * trials.rowwise().squaredNorm().array())
                            .select((squares / freedom).rsqrt(), 0);
  if (noise == Noise::diagonal) return scales.asDiagonal() * trials;
  return solve_lower(cholesky(shrunk_correlations(scales.asDiagonal() * residuals, freedom)),
                     scales.asDiagonal() * trials);
}

}  // namespace

Products::Products(Index items)
    : products_(Matrix::Zero(items, items)), sums_(RowVector::Zero(items)) {}

void Products::add(const MatrixRef& features) {
  products_ += gram(features);
  sums_ += features.colwise().sum();
  features_ += static_cast<double>(features.rows());
}

Rdm Products::distances(Distance kind) const {
  const Index items = sums_.size();
  if (kind != Distance::correlation) {
    return make_rdm(items, [&](Index i, Index j) {
      const double lengths = products_(i, i) + products_(j, j);
      const double difference = lengths - 2 * products_(j, i);
      const double squared = difference > rounding * lengths ? difference : 0;
      return kind == Distance::euclidean ? squared / features_ : std::sqrt(squared);
    });
  }
  const Matrix centred = products_ - sums_.transpose() * sums_ / features_;
  const Array scales = (centred.diagonal().array() > rounding * products_.diagonal().array())
                           .select(centred.diagonal().array().rsqrt(), NAN);
  return make_rdm(items, [&](Index i, Index j) {
    const double distance = 1 - centred(j, i) * scales[i] * scales[j];
    return distance < rounding ? 0 : distance;
  });
}

Matrix Repeats::means(const MatrixRef& trials) const {
  Matrix sums = Matrix::Zero(trials.rows(), std::ranges::max(items) + 1);
  Vector counts = Vector::Zero(sums.cols());
  for (Index trial = 0; trial < trials.cols(); ++trial) {
    sums.col(items[trial]) += trials.col(trial);
    ++counts[items[trial]];
  }
  return sums * counts.cwiseInverse().asDiagonal();
}

Index Repeats::least_folds() const {
  return std::ssize(std::ranges::min(folds_by_item(*this), {}, &std::set<Index>::size));
}

Indices Repeats::half(Index which) const {
  const std::vector<std::set<Index>> own = folds_by_item(*this);
  Indices trials = indices_in({0, std::ssize(items)});
  std::erase_if(trials, [&](Index trial) {
    const std::set<Index>& all = own[items[trial]];
    return std::distance(all.begin(), all.find(folds[trial])) % 2 != which;
  });
  return trials;
}

Repeats Repeats::only(const Indices& trials) const {
  Repeats some;
  for (const Index trial : trials) {
    some.items.push_back(items[trial]);
    some.folds.push_back(folds[trial]);
  }
  return some;
}

Crossnobis::Crossnobis(const Repeats& repeats, Noise noise)
    : repeats_(repeats),
      noise_(noise),
      by_fold_(std::ranges::max(repeats.folds) + 1),
      counts_(Matrix::Zero(std::ranges::max(repeats.items) + 1, std::ssize(by_fold_))),
      products_(Matrix::Zero(counts_.rows(), counts_.rows())) {
  for (Index trial = 0; trial < std::ssize(repeats.items); ++trial) {
    by_fold_[repeats.folds[trial]].push_back(trial);
    ++counts_(repeats.items[trial], repeats.folds[trial]);
  }
}

void Crossnobis::add(const MatrixRef& trials) {
  const Matrix white = whitened(trials, repeats_, noise_);
  // All pairs of folds, less each fold with itself.
  Matrix total = Matrix::Zero(white.rows(), counts_.rows());
  for (Index fold = 0; fold < counts_.cols(); ++fold) {
    if (by_fold_[fold].empty()) continue;
    Matrix means = Matrix::Zero(total.rows(), total.cols());
    for (const Index trial : by_fold_[fold])
      means.col(repeats_.items[trial]) += white.col(trial) / counts_(repeats_.items[trial], fold);
    products_ -= gram(means);
    total += means;
  }
  products_ += gram(total);
  features_ += static_cast<double>(trials.rows());
}

Rdm Crossnobis::distances() const {
  const Matrix present = counts_.cwiseMin(1);
  const Vector folds = present.rowwise().sum();
  const Matrix mean = products_.cwiseQuotient(folds * folds.transpose() - kernel(present));
  return make_rdm(mean.rows(), [&](Index i, Index j) {
    return (mean(i, i) + mean(j, j) - 2 * mean(j, i)) / features_;
  });
}

VoxelSets::VoxelSets(const Tile& patterns, const Array& offsets, Distance kind)
    : items_(patterns.rows()),
      kind_(kind),
      centred_(Tile::Zero(patterns.cols(), round_up(items_, kernel_multiple))),
      means_(offsets),
      products_(centred_.cols(), centred_.cols()) {
  centred_.leftCols(items_) = patterns.transpose();
  for (Index voxel = 0; voxel < centred_.rows(); ++voxel) {
    auto values = centred_.row(voxel).head(items_).array();
    const float mean = values.mean();
    values -= mean;
    means_[voxel] += mean;
  }
}

void VoxelSets::distances(const Indices& voxels, float* out) {
  const Index count = std::ssize(voxels);
  if (count < (kind_ == Distance::correlation ? 2 : 1)) {
    std::fill_n(out, pair_count(items_), NAN);
    return;
  }
  if (gathered_.rows() < count) gathered_.resize(count, centred_.cols());
  // What the items share is kept apart: it cancels in their differences, and may be far larger.
  const Array means = means_(voxels);
  const Eigen::ArrayXf common = (means - means.mean()).cast<float>();
  set_distances({.patterns = centred_.data(),
                 .voxels = voxels,
                 .common = kind_ == Distance::correlation ? common.data() : nullptr,
                 .items = items_,
                 .stride = centred_.cols(),
                 .gathered = gathered_.data(),
                 .products = products_.data()},
                out);
}

}  // namespace gyrus::rsa
