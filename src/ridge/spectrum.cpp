#include "gyrus/ridge/spectrum.hpp"

#include <algorithm>

#include "gyrus/compute/buffer.hpp"

namespace gyrus::ridge {
namespace {

/// Below this share of a column's variance over the outer training rows, it is constant.
constexpr double negligible_variance = 1e-22;

Matrix side_by_side(const MatrixRef& left, const MatrixRef& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

/// Keeps the axes above rounding. `before_centring` bounds the error that centring left behind.
void drop_null_axes(Eigensystem& system, double before_centring) {
  const Index rank = std::min(numerical_rank(system.values),
                              (system.values.array() > 1e-14 * before_centring).count());
  system = {system.values.tail(rank), system.vectors.rightCols(rank)};
}

}  // namespace

Indices positions_in(const Indices& all, const Indices& columns) {
  Indices positions;
  for (const Index column : columns) {
    positions.push_back(std::ranges::lower_bound(all, column) - all.begin());
  }
  return positions;
}

TrainingSet::TrainingSet(const Fold& fold, const Batch& batch, const design::Split& split)
    : fold_(fold), batch_(batch), split_(split) {
  Vector share = Vector::Zero(fold.features().rows());
  share(split.fit).setConstant(1 / static_cast<double>(split.fit.size()));
  means_ = fold.features().transpose() * share;
  gram_ = gram(fit_rows(batch.gram_columns));
}

Matrix TrainingSet::fit_rows(const Indices& columns) const {
  Matrix rows = fold_.features()(split_.fit, columns);
  for (Index i = 0; i < rows.cols(); ++i) {
    const double before = rows.col(i).squaredNorm();
    rows.col(i).array() -= means_[columns[i]];
    // A rare label may be off throughout an inner training set.
    if (rows.col(i).squaredNorm() < negligible_variance * before) rows.col(i).setZero();
  }
  return rows;
}

Matrix TrainingSet::held_out_rows(const Indices& columns) const {
  Matrix rows = fold_.features()(split_.held_out, columns);
  rows.rowwise() -= means(columns).transpose();
  return rows;
}

/// `rows` x training rows, for features centred on the training rows.
Matrix TrainingSet::centred_kernel(std::span<const WeightedAtom> atoms, const Indices& rows) const {
  const Index samples = std::ssize(split_.fit);
  Matrix sum = Matrix::Zero(std::ssize(rows), samples);
  RowVector column_means = RowVector::Zero(samples);
  const auto add_rows = [](const auto& column, const std::vector<Range>& stretches, auto&& add) {
    Index at = 0;
    for (const Range stretch : stretches) {
      add(at, column.segment(stretch.begin, stretch.size()));
      at += stretch.size();
    }
  };
  const std::vector<Range> wanted = stretches_of(rows);
  const std::vector<Range> training = stretches_of(split_.fit);
  for (const WeightedAtom& part : atoms) {
    const Matrix& whole = fold_.kernel_of(part.atom);
    for (Index j = 0; j < samples; ++j) {
      const auto column = whole.col(split_.fit[j]);
      add_rows(column, wanted, [&](Index at, const auto& values) {
        sum.col(j).segment(at, values.size()) += part.weight * values;
      });
      add_rows(column, training, [&](Index, const auto& values) {
        column_means[j] += part.weight * values.sum() / static_cast<double>(samples);
      });
    }
  }
  sum.rowwise() -= column_means;
  const Vector row_means = sum * Vector::Constant(samples, 1 / static_cast<double>(samples));
  sum.colwise() -= row_means;
  return sum;
}

Spectrum TrainingSet::decompose(const Family& family, compute::Device& device) const {
  const auto roots = family.core_roots.asDiagonal();
  Eigensystem axes;
  if (family.primal) {
    const Indices places = positions_in(batch_.gram_columns, family.core_columns);
    axes.vectors = roots * gram_(places, places) * roots;
  } else {
    axes.vectors = centred_kernel(family.core, split_.fit);
  }
  axes = compute::eigensystem(device, std::move(axes.vectors));
  const double offset = (roots * means(family.core_columns)).squaredNorm();
  drop_null_axes(axes, family.primal ? 0 : offset * static_cast<double>(split_.fit.size()));

  const Matrix border = fit_rows(family.border);
  Spectrum spectrum{.eigenvalues = axes.values, .border_gram = gram(border)};
  Matrix continued;
  if (family.primal) {
    axes.vectors = roots * axes.vectors * axes.values.cwiseSqrt().cwiseInverse().asDiagonal();
    continued = held_out_rows(family.core_columns) * axes.vectors;
  } else {
    continued = centred_kernel(family.core, split_.held_out) * axes.vectors;
    continued *= axes.values.cwiseInverse().asDiagonal();
  }
  spectrum.held_out = side_by_side(continued, held_out_rows(family.border));

  if (family.uses_sums) {
    const Indices& summed = batch_.summed_columns;
    spectrum.basis = Matrix::Zero(std::ssize(summed), spectrum.held_out.cols());
    spectrum.basis(positions_in(summed, family.core_columns), Eigen::seqN(0, spectrum.rank())) =
        axes.vectors;
    Index column = spectrum.rank();
    for (const Index place : positions_in(summed, family.border))
      spectrum.basis(place, column++) = 1;
    spectrum.coupling.resize(spectrum.rank(), border.cols());
    if (border.cols() > 0) {
      spectrum.coupling =
          axes.vectors.transpose() * (fit_rows(family.core_columns).transpose() * border);
    }
  } else {
    if (family.primal) axes.vectors = fit_rows(family.core_columns) * axes.vectors;
    spectrum.coupling = axes.vectors.transpose() * border;
    spectrum.basis = side_by_side(axes.vectors, border);
  }
  spectrum.beyond_core = spectrum.border_gram - gram(spectrum.coupling);
  return spectrum;
}

Matrix TrainingSet::core_coefficients(const Family& family, const Spectrum& spectrum) const {
  const auto axes = spectrum.basis.leftCols(spectrum.rank());
  if (family.uses_sums) {
    return axes(positions_in(batch_.summed_columns, family.core_columns), Eigen::all);
  }
  const Matrix loadings = fit_rows(family.core_columns).transpose() * axes;
  return family.core_roots.cwiseAbs2().asDiagonal() * loadings *
         spectrum.eigenvalues.cwiseInverse().asDiagonal();
}

Matrix TrainingSet::held_out_term(const Family& family, const Spectrum& spectrum,
                                  Index core_part) const {
  const auto axes = spectrum.basis.leftCols(spectrum.rank());
  if (family.core.size() == 1) return spectrum.held_out.leftCols(spectrum.rank());
  if (family.uses_sums) {
    const Indices& columns = fold_.atoms()[family.core[core_part].atom].columns;
    return held_out_rows(columns) * axes(positions_in(batch_.summed_columns, columns), Eigen::all);
  }
  const Matrix term =
      centred_kernel(std::span(family.core).subspan(core_part, 1), split_.held_out) * axes;
  return term * spectrum.eigenvalues.cwiseInverse().asDiagonal();
}

}  // namespace gyrus::ridge
