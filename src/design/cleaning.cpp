#include "gyrus/design/cleaning.hpp"

#include <numbers>

#include "gyrus/core/linalg.hpp"
#include "gyrus/design/features.hpp"

namespace gyrus::design {

Index drift_count(Index volumes, Index order, std::optional<double> cutoff) {
  const auto length = static_cast<double>(volumes);
  return order + (cutoff ? static_cast<Index>(std::min(length, 2 * length / *cutoff)) : 0);
}

Matrix drift_basis(Index volumes, Index order, std::optional<double> cutoff) {
  Matrix drifts(volumes, drift_count(volumes, order, cutoff));
  if (drifts.cols() == 0) return drifts;
  const Array time = (Array::LinSpaced(volumes, 1, volumes) - 0.5) / static_cast<double>(volumes);
  for (Index k = 1; k <= drifts.cols(); ++k) {
    // Chebyshev's polynomials stay far from collinear, which powers do not.
    drifts.col(k - 1) = k <= order ? Array((k * (2 * time - 1).acos()).cos())
                                   : Array(((k - order) * std::numbers::pi * time).cos());
  }
  return principal_axes(drifts.rowwise() - drifts.colwise().mean()).vectors;
}

void Cleaner::add_run(const Matrix& regressors, const Indices& censored) {
  const Range volumes{0, regressors.rows()};
  const Index begin = runs_.empty() ? 0 : runs_.back().samples.end;
  for (const Index volume : censored) censored_.push_back(begin + volume);

  // Rotations squared and a global signal lie many orders of magnitude apart.
  const Indices kept = kept_in(volumes, censored);
  Matrix axes = centred_by_rows(regressors, kept, true)(kept, Eigen::all);
  // Weak axes come out of a Gram matrix slightly askew, which a second pass mends.
  for (int pass = 0; pass < 2 && axes.cols() > 0; ++pass)
    axes = principal_axes(axes.rowwise() - axes.colwise().mean()).vectors;
  Matrix basis = Matrix::Zero(volumes.size(), axes.cols());
  basis(kept, Eigen::all) = axes;
  runs_.push_back({volumes.shifted(begin), censored, std::move(basis)});
}

Index Cleaner::widest_basis() const {
  Index widest = 0;
  for (const Run& run : runs_) widest = std::max(widest, run.basis.cols());
  return widest;
}

double Cleaner::bytes() const {
  double sum = 0;
  for (const Run& run : runs_) sum += 8 * static_cast<double>(run.basis.size());
  return sum;
}

void Cleaner::Run::apply(Eigen::Ref<RawResponses> series) const {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  const Indices kept = kept_in({0, series.rows()}, censored);
  // Relative to a kept volume, so that a constant voxel stays exactly constant.
  const Row first = series.row(kept.front());
  Row mean = Row::Zero(series.cols());
  for (const Index row : kept) mean += (series.row(row) -= first);
  mean /= static_cast<double>(kept.size());
  for (const Index row : censored) series.row(row) = mean;
  if (basis.cols() > 0) {
    const RawResponses loadings = basis.transpose() * series.matrix();
    series.matrix().noalias() -= basis * loadings.matrix();
    // What is left of a voxel that the regressors explain whole is rounding, not a signal.
    Row left = Row::Zero(series.cols());
    for (const Index row : kept) left += (series.row(row) - mean).square();
    const Row taken = loadings.square().colwise().sum();
    for (Index voxel = 0; voxel < series.cols(); ++voxel) {
      if (left[voxel] < 1e-20 * taken[voxel]) series.col(voxel) = mean[voxel];
    }
  }
  series.rowwise() += first;
}

void Cleaner::apply(RawResponses& samples) const {
  for (const Run& run : runs_) run.apply(samples.middleRows(run.samples.begin, run.samples.size()));
}

Matrix Cleaner::Run::with_spikes() const {
  Matrix all = Matrix::Zero(basis.rows(), basis.cols() + std::ssize(censored));
  all.leftCols(basis.cols()) = basis;
  for (Index i = 0; i < std::ssize(censored); ++i) all(censored[i], basis.cols() + i) = 1;
  return all;
}

Matrix Cleaner::removed_by_all(std::span<const Cleaner* const> cleaners) {
  const std::vector<Run>& runs = cleaners.front()->runs_;
  std::vector<Matrix> parts;
  Index columns = 0;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    Matrix& common = parts.emplace_back(runs[run].with_spikes());
    // Of the first one's span, each of the others keeps the directions that it removes too.
    for (const Cleaner* other : cleaners.subspan(1)) {
      if (common.cols() == 0) break;
      RawResponses left = common;
      other->runs_[run].apply(left);
      const Eigensystem axes = eigensystem(gram((left.rowwise() - left.colwise().mean()).matrix()));
      common = common * axes.vectors.leftCols((axes.values.array() < 1e-10).count());
    }
    columns += common.cols();
  }
  Matrix removed = Matrix::Zero(runs.back().samples.end, columns);
  Index column = 0;
  for (std::size_t run = 0; run < runs.size(); column += parts[run++].cols())
    removed.block(runs[run].samples.begin, column, parts[run].rows(), parts[run].cols()) =
        parts[run];
  return removed;
}

}  // namespace gyrus::design
