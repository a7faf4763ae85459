#include "gyrus/stats/contrast.hpp"

#include <algorithm>

#include "gyrus/core/linalg.hpp"
#include "subspace.hpp"
#include "wide_bands.hpp"

namespace gyrus::stats {
namespace {

/// The blur, in seconds, that stands for the sluggishness of the BOLD signal.
constexpr double bold_blur = 2.2;

Matrix run_intercepts(const Sampling& sampling) {
  Matrix intercepts = Matrix::Zero(sampling.runs.back().end, std::ssize(sampling.runs));
  for (Index i = 0; i < intercepts.cols(); ++i) {
    const Range run = sampling.runs[i];
    intercepts.col(i).segment(run.begin, run.size()).setConstant(1 / std::sqrt(run.size()));
  }
  return intercepts(sampling.blocks.order, Eigen::all);
}

/// Whitening weighs fast changes most, which BOLD cannot follow: so a blurred copy is tested too.
Matrix blurred(const Matrix& x, const Sampling& sampling) {
  return blur(x, bold_blur / *sampling.tr, sampling.runs);
}

WhitenedContrast with_others(const Matrix& others, const Whitener& whitener) {
  WhitenedContrast result{whitener};
  const Matrix factor = cholesky(gram(whitener.apply(others)));
  result.others_unwhitened = solve_lower(factor, others.transpose()).transpose();
  result.others = whitener.apply(result.others_unwhitened);
  return result;
}

/// In a time series, `to_blur` gives the second copy.
void add_own(WhitenedContrast& contrast, const Matrix& own, const Matrix& to_blur,
             const Sampling& sampling) {
  Matrix copies(own.rows(), 0);
  const auto add_copy = [&](const Matrix& x) {
    Matrix white = contrast.whitener.apply(x);
    white -= contrast.others * (contrast.others.transpose() * white);
    append_columns(copies, white.normalized());
  };
  add_copy(own);
  if (sampling.tr) add_copy(blurred(to_blur, sampling));

  const Eigensystem axes = principal_axes(copies);
  const double mean = axes.values.sum() / static_cast<double>(copies.cols());
  contrast.own = axes.vectors *
                 (axes.values.array() / (axes.values.array() + mean)).sqrt().matrix().asDiagonal();
  contrast.inflated = inflate(contrast.own, contrast.others, sampling.blocks);
}

RowVector variance_weights(const WhitenedContrast& contrast, Autoregression process,
                           const Vector& weights) {
  const double total = process.variance() * static_cast<double>(weights.size());
  const double fitted = (weights.asDiagonal() * contrast.others_unwhitened).squaredNorm();
  return weights.cwiseAbs2().transpose() * contrast.own.squaredNorm() /
         std::max(total - fitted, 1e-3 * total);
}

/// Each band's columns in the list, and those outside it. Empty parts are left out.
std::array<std::vector<Indices>, 2> split_bands(const std::vector<Range>& bands,
                                                const Indices& list) {
  std::array<std::vector<Indices>, 2> parts;
  for (const Range band : bands) {
    std::array<Indices, 2> sides;
    for (const Index column : indices_in(band))
      sides[std::ranges::binary_search(list, column) ? 0 : 1].push_back(column);
    for (const std::size_t side : {0, 1}) {
      if (!sides[side].empty()) parts[side].push_back(sides[side]);
    }
  }
  return parts;
}

}  // namespace

Contrast::Contrast(const design::Features& features, const Indices& tested,
                   const Sampling& sampling)
    : sampling_(sampling), others_(run_intercepts(sampling)), own_(features.values.rows(), 0) {
  const Indices& order = sampling.blocks.order;
  const Matrix scaled = design::centred_by_rows(features.values, order, true)(order, Eigen::all);
  auto [tested_parts, other_parts] = split_bands(features.bands, tested);

  // Bands are projected out from the narrowest up, as long as half the samples are left.
  std::ranges::stable_sort(other_parts, {}, &Indices::size);
  const Index most_others = others_.cols() + sampling.blocks.distinct_samples / 2;
  std::vector<Matrix> wide;
  for (const Indices& columns : other_parts) {
    const Matrix band = scaled(Eigen::all, columns);
    const Index room = most_others - others_.cols();
    const bool may_fit = band.cols() <= room || !exceeds_rank(others_, band, room);
    const Matrix axes = may_fit ? added_axes(others_, band, room + 1) : Matrix();
    if (may_fit && axes.cols() <= room) {
      append_columns(others_, axes);
    } else {
      wide.push_back(band);
    }
  }

  for (const Indices& columns : tested_parts) {
    const Matrix band = scaled(Eigen::all, columns);
    const Matrix part = without(others_, band);
    if (part.squaredNorm() > negligible_share * band.squaredNorm())
      append_columns(own_, part.normalized());
  }
  if (wide.empty() || own_.cols() == 0) return;

  const Index leading =
      std::min(sampling.blocks.distinct_samples / 8, most_others - others_.cols());
  const Index pairs = own_.rows() - 1;
  const double memory =
      own_.topRows(pairs).cwiseProduct(own_.bottomRows(pairs)).sum() / own_.squaredNorm();
  const Autoregression process{sampling.tr ? std::clamp(memory, -0.98, 0.98) : 0};
  wide_ = std::make_shared<const WideBands>(wide, others_, own_, leading,
                                            Whitener(process, sampling.runs));
  append_columns(others_, added_axes(others_, wide_->leading_axes(), leading));
  own_ = wide_->residuals();
}

Matrix Contrast::others_with(const Matrix& removed) const {
  Matrix basis = others_;
  if (removed.cols() == 0) return basis;
  const Matrix ordered = removed(sampling_.blocks.order, Eigen::all);
  append_columns(basis, added_axes(others_, unit_columns(ordered), ordered.cols()));
  return basis;
}

Matrix Contrast::beyond(const Matrix& basis, const Matrix& own) const {
  return without(basis.rightCols(basis.cols() - others_.cols()), own);
}

Index Contrast::width() const {
  return std::min(own_.cols() * (sampling_.tr ? 2 : 1), own_.rows() - others_.cols());
}

double Contrast::effective_blocks(const Matrix& removed) const {
  // Random mixtures of a wide band spread over the blocks as it does, at far less cost.
  constexpr Index most_columns = 32;
  const Matrix whole = own_.cols() > most_columns ? random_mixtures(own_, most_columns) : own_;
  const Matrix basis = others_with(removed);
  const Matrix own = beyond(basis, whole);
  if (own.squaredNorm() <= negligible_share * whole.squaredNorm()) return 0;
  WhitenedContrast typical =
      with_others(basis, Whitener({.first = sampling_.tr ? 0.4 : 0}, sampling_.runs));
  add_own(typical, own, own, sampling_);
  Vector mass(sampling_.blocks.count());
  for (Index i = 0; i < mass.size(); ++i)
    mass[i] = typical.own(sampling_.blocks.rows_of(i), Eigen::all).squaredNorm();
  return std::pow(mass.sum(), 3) / mass.squaredNorm() / typical.inflated.squaredNorm();
}

SubjectNoise Contrast::noise_of(const Matrix& probes, const Matrix& removed) const {
  const Matrix basis = others_with(removed);
  if (!sampling_.tr || probes.cols() == 0) return SubjectNoise(basis);
  return {basis, beyond(basis, own_), probes, sampling_};
}

WhitenedContrast Contrast::whitened(const SubjectNoise& noise, int kind) const {
  const Autoregression process = noise.process(kind);
  WhitenedContrast result =
      with_others(noise.basis(), Whitener(process, sampling_.runs, noise.weights()));
  if (wide_) {
    const Matrix white = without(result.others, result.whitener.apply(wide_->signals()));
    const Matrix scored = result.whitener.pull_back(white, {0, white.rows()}).transpose();
    // The blur is symmetric.
    add_own(result, wide_->without_leak(scored),
            sampling_.tr ? wide_->without_leak(blurred(scored, sampling_)) : Matrix(), sampling_);
  } else {
    const Matrix own = beyond(noise.basis(), own_);
    add_own(result, own, own, sampling_);
  }
  for (Matrix* columns : {&result.own, &result.inflated}) {
    const Index kept = std::min(columns->cols(), width());
    Matrix padded = Matrix::Zero(columns->rows(), width());
    padded.leftCols(kept) = columns->rightCols(kept);
    *columns = std::move(padded);
  }
  if (noise.weights().size() > 0)
    result.to_variance = variance_weights(result, process, noise.weights());
  return result;
}

}  // namespace gyrus::stats
