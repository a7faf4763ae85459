#include "gyrus/stats/contrast.hpp"

#include <algorithm>

#include "drift.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/core/random.hpp"
#include "subspace.hpp"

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

/// Undoes, block by block, the shrinkage of projecting `basis` out (CR2; Bell and McCaffrey, 2002).
Matrix inflate(const Matrix& own, const Matrix& basis, const Blocks& blocks) {
  Matrix inflated(own.rows(), own.cols());
  for (const Range block : blocks.ranges) {
    const Eigensystem leverage = principal_axes(basis.middleRows(block.begin, block.size()));
    const Vector gain = (1 - leverage.values.array()).max(1e-6).rsqrt() - 1;
    const auto rows = own.middleRows(block.begin, block.size());
    inflated.middleRows(block.begin, block.size()) =
        rows + leverage.vectors * (gain.asDiagonal() * (leverage.vectors.transpose() * rows));
  }
  return inflated;
}

WhitenedContrast whitened(const Matrix& others, const Matrix& own, Autoregression noise,
                          const Sampling& sampling) {
  WhitenedContrast result{Whitener(noise, sampling.runs)};
  const Matrix factor = cholesky(gram(result.whitener.apply(others)));
  result.others_unwhitened = solve_lower(factor, others.transpose()).transpose();
  result.others = result.whitener.apply(result.others_unwhitened);

  // Whitening weighs fast changes most, which BOLD cannot follow: so test a blurred copy too.
  Matrix copies(own.rows(), 0);
  const auto add_copy = [&](const Matrix& x) {
    Matrix white = result.whitener.apply(x);
    white -= result.others * (result.others.transpose() * white);
    append_columns(copies, white / white.norm());
  };
  add_copy(own);
  if (sampling.tr) add_copy(blur(own, bold_blur / *sampling.tr, sampling.runs));

  const Eigensystem axes = principal_axes(copies);
  const double mean = axes.values.sum() / static_cast<double>(copies.cols());
  result.own = axes.vectors *
               (axes.values.array() / (axes.values.array() + mean)).sqrt().matrix().asDiagonal();
  result.inflated = inflate(result.own, result.others, sampling.blocks);
  return result;
}

}  // namespace

Contrast::Contrast(const design::Features& features, const Indices& tested,
                   const Sampling& sampling)
    : sampling_(sampling), others_(run_intercepts(sampling)), own_(features.values.rows(), 0) {
  const Indices& order = sampling.blocks.order;
  const Matrix scaled = design::centred_by_rows(features.values, order, true)(order, Eigen::all);
  std::vector<Indices> tested_parts;
  std::vector<Indices> other_parts;
  for (const Range band : features.bands) {
    Indices inside;
    Indices outside;
    for (const Index column : indices_in(band)) {
      (std::ranges::binary_search(tested, column) ? inside : outside).push_back(column);
    }
    if (!inside.empty()) tested_parts.push_back(inside);
    if (!outside.empty()) other_parts.push_back(outside);
  }

  // Narrow bands are removed whole. The rest share what room is left, each with the same say.
  std::ranges::stable_sort(other_parts, {}, &Indices::size);
  const Index most_others = others_.cols() + sampling.blocks.distinct_samples / 2;
  Matrix wide(scaled.rows(), 0);
  for (const Indices& columns : other_parts) {
    const Matrix band = scaled(Eigen::all, columns);
    if (others_.cols() + band.cols() <= most_others) {
      append_columns(others_, added_axes(others_, band, band.cols()));
    } else {
      append_columns(wide, band / std::sqrt(band.cols()));
    }
  }
  if (wide.cols() > 0) {
    append_columns(others_, added_axes(others_, wide, most_others - others_.cols()));
    removes_all_others_ =
        without(others_, wide).squaredNorm() < 100 * negligible_share * wide.squaredNorm();
  }

  for (const Indices& columns : tested_parts) {
    const Matrix band = scaled(Eigen::all, columns);
    const Matrix part = without(others_, band);
    if (part.squaredNorm() > negligible_share * band.squaredNorm()) {
      append_columns(own_, part / part.norm());
    }
  }
}

Index Contrast::width() const {
  return std::min(own_.cols() * (sampling_.tr ? 2 : 1), own_.rows() - others_.cols());
}

double Contrast::effective_blocks() const {
  if (own_.cols() == 0) return 0;
  // Random mixtures of a wide band spread over the blocks as it does, at far less cost.
  constexpr Index most_columns = 32;
  Matrix own = own_;
  if (own.cols() > most_columns) {
    RandomStream random(0, "effective blocks");
    Matrix mixtures(own.cols(), most_columns);
    for (double& weight : mixtures.reshaped()) weight = random.normal();
    own = own * mixtures;
  }
  const WhitenedContrast typical =
      whitened(others_, own, {.first = sampling_.tr ? 0.4 : 0}, sampling_);
  Vector mass(sampling_.blocks.count());
  for (Index i = 0; i < mass.size(); ++i) {
    const Range block = sampling_.blocks.ranges[i];
    mass[i] = typical.own.middleRows(block.begin, block.size()).squaredNorm();
  }
  return std::pow(mass.sum(), 3) / mass.squaredNorm() / typical.inflated.squaredNorm();
}

WhitenedContrast Contrast::for_subject(const Matrix& probes, const Matrix& removed) const {
  NoiseModel model{others_};
  const auto own = [&] {
    return without(model.basis.rightCols(model.basis.cols() - others_.cols()), own_);
  };
  if (removed.cols() > 0) {
    const Matrix ordered = removed(sampling_.blocks.order, Eigen::all);
    append_columns(model.basis, added_axes(others_, ordered, ordered.cols()));
  }
  if (sampling_.tr && probes.cols() > 0) model = fit_noise(model.basis, own(), probes, sampling_);
  return whitened(model.basis, own(), model.noise, sampling_);
}

}  // namespace gyrus::stats
