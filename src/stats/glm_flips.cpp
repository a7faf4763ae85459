#include "gyrus/stats/glm_flips.hpp"

#include <utility>

#include "flip_bias.hpp"
#include "lagged.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

using compute::Block;
using compute::Buffer;
using compute::Update;

constexpr double wanted_blocks = 40;
constexpr Index shortest_block = 4;
constexpr Autoregression typical_noise{.first = 0.4};

Whitener whitener_of(Autoregression noise, Range run) {
  return {noise, {{0, run.size()}}};
}

LinearModel whitened(const LinearModel& model, const Whitener& whitener) {
  return {whitener.apply(model.conditions()), whitener.apply(model.nuisance())};
}

Autoregression noise_of(const LinearModel& model, const Matrix& probes) {
  constexpr Index most_probes = 64;
  const Matrix basis = model.basis();
  Indices usable;
  for (const Range some : split_by_length({0, probes.cols()}, 1 + probes.cols() / most_probes)) {
    const auto probe = probes.col(some.begin);
    if (without(basis, probe).squaredNorm() > negligible_share * probe.squaredNorm())
      usable.push_back(some.begin);
  }
  return fit_autoregression(basis, probes(Eigen::all, usable), {{0, probes.rows()}});
}

Vector estimator_of(const RunModels& design, const Matrix& weights) {
  Vector estimator(design.runs.back().end);
  for (Index run = 0; run < weights.cols(); ++run) {
    estimator.segment(design.runs[run].begin, design.runs[run].size()) =
        design.models[run].estimators(weights.col(run));
  }
  return estimator;
}

/// The conditions with one amplitude each in all runs. Amplitudes per run would fit much of a
/// block's noise, and tie its term to those of the run's other blocks.
LinearModel shared_model(const RunModels& design) {
  Matrix conditions(design.runs.back().end, design.models.front().conditions().cols());
  for (std::size_t run = 0; run < design.runs.size(); ++run) {
    conditions.middleRows(design.runs[run].begin, design.runs[run].size()) =
        design.models[run].conditions();
  }
  return {conditions, Matrix(conditions.rows(), 0)};
}

ContrastTerms::Expected interpolate(const std::vector<ContrastTerms::Expected>& table,
                                    double autocorrelation) {
  const auto above = std::find_if(table.begin() + 1, table.end() - 1, [&](const auto& entry) {
    return entry.autocorrelation > autocorrelation;
  });
  const auto below = above - 1;
  const double share = std::clamp((autocorrelation - below->autocorrelation) /
                                      (above->autocorrelation - below->autocorrelation),
                                  0.0, 1.0);
  return {autocorrelation, std::lerp(below->inflation, above->inflation, share),
          std::lerp(below->deviation, above->deviation, share)};
}

}  // namespace

RunModels typically_whitened(const RunModels& design) {
  RunModels typical{.runs = design.runs};
  for (std::size_t run = 0; run < design.runs.size(); ++run) {
    typical.models.push_back(
        whitened(design.models[run], whitener_of(typical_noise, design.runs[run])));
  }
  return typical;
}

TestedContrast::TestedContrast(const RunModels& typical, Matrix run_weights)
    : weights(std::move(run_weights)) {
  Array mass = estimator_of(typical, weights).array().square();
  mass /= mass.sum();

  double concentration = 0;
  for (const Range run : typical.runs) {
    if (mass.segment(run.begin, run.size()).isZero(0)) continue;
    for (Range block{run.begin, run.begin}; block.end < run.end; block.begin = block.end) {
      double share = 0;
      while (block.end < run.end &&
             (block.size() < shortest_block || share + mass[block.end] / 2 < 1 / wanted_blocks))
        share += mass[block.end++];
      blocks.push_back(block);
      concentration += share * share;
    }
  }
  effective_blocks = 1 / concentration;
}

ContrastTerms::ContrastTerms(compute::Device& host, const RunModels& design,
                             const std::vector<TestedContrast>& contrasts, const Matrix& probes)
    : host_(host), volumes_(design.runs) {
  RunModels white{.runs = design.runs};
  std::vector<double> typical;
  for (std::size_t number = 0; number < design.runs.size(); ++number) {
    const Range run = design.runs[number];
    const LinearModel& model = design.models[number];
    const Autoregression noise = noise_of(model, probes.middleRows(run.begin, run.size()));
    typical.push_back(noise.first);
    const Whitener whitener = whitener_of(noise, run);
    const Matrix& nuisance = white.models.emplace_back(whitened(model, whitener)).nuisance();
    runs_.push_back({run, whitener.taps().cast<float>(), Buffer(host, nuisance.transpose()),
                     Buffer(host, -nuisance)});
  }
  const LinearModel shared = shared_model(white);
  const Matrix basis = shared.basis();
  const FlipBias bias(white, typical);
  Matrix axes(basis.rows(), 0);
  for (const TestedContrast& contrast : contrasts) {
    const Vector estimator = estimator_of(white, contrast.weights).normalized();
    const Vector axis = shared.estimators(contrast.weights.rowwise().sum()).normalized();
    append_columns(axes, axis);
    Eigen::VectorXf axis_terms(contrast.blocks.size());
    for (Index i = 0; const Range block : contrast.blocks) {
      axis_terms[i++] = static_cast<float>(estimator.segment(block.begin, block.size())
                                               .dot(axis.segment(block.begin, block.size())));
    }
    sums_.push_back({contrast.blocks, estimator.cast<float>(),
                     axis.dot(neighbour_sums(axis, 1, volumes_).col(0)) / 2, axis_terms,
                     bias.tabulate(estimator, contrast.blocks, basis, axis),
                     std::max(1.5, 8 / std::sqrt(contrast.effective_blocks))});
  }
  to_shared_ = Buffer(host, basis.transpose());
  minus_shared_ = Buffer(host, -basis);
  to_axes_ = Buffer(host, axes.transpose() * basis);
  to_lagged_axes_ = Buffer(host, neighbour_sums(axes, 1, volumes_).transpose());
}

std::vector<Tile> ContrastTerms::operator()(Block responses) const {
  const Index voxels = responses.columns;
  const auto product = [&](const Buffer& left, Block right) {
    Tile out(left.block().rows, voxels);
    host_.multiply(left.block(), right, block_of(out), Update::assign);
    return out;
  };
  const auto given = [&](Index row) {
    return Eigen::RowVectorXf::Map(responses.row(row).data, voxels);
  };
  Tile residuals(responses.rows, voxels);
  for (const Run& run : runs_) {
    for (Index row = run.volumes.begin; row < run.volumes.end; ++row) {
      const auto taps = run.taps.row(row - run.volumes.begin);
      residuals.row(row) = taps[0] * given(row) +
                           taps[1] * given(std::max(row - 1, run.volumes.begin)) +
                           taps[2] * given(std::max(row - 2, run.volumes.begin));
    }
    const Block own = block_of(residuals).slice(run.volumes);
    Tile fitted = product(run.to_nuisance, own);
    host_.multiply(run.minus_nuisance.block(), block_of(fitted), own, Update::add);
  }
  Tile shared = product(to_shared_, block_of(residuals));
  host_.multiply(minus_shared_.block(), block_of(shared), block_of(residuals), Update::add);
  const LagSums full(residuals, volumes_);
  const Tile along = product(to_axes_, block_of(shared));
  const Tile lagged = product(to_lagged_axes_, block_of(residuals));

  std::vector<Tile> all;
  for (const Sum& sum : sums_) {
    // The residuals without the contrast are those with it, plus their part along its axis.
    const Index number = std::ssize(all);
    Tile& rows = all.emplace_back(1 + std::ssize(sum.blocks), voxels);
    auto terms = rows.bottomRows(rows.rows() - 1);
    for (Index i = 0; i < terms.rows(); ++i) {
      terms.row(i) = sum.axis_terms[i] * along.row(number);
      for (Index row = sum.blocks[i].begin; row < sum.blocks[i].end; ++row)
        terms.row(i) += sum.estimator[row] * residuals.row(row);
    }
    const LagSums of_terms(terms, {{0, terms.rows()}});
    Eigen::RowVectorXf scales = Eigen::RowVectorXf::Zero(voxels);
    Eigen::RowVectorXf inflations = scales;
    for (Index voxel = 0; voxel < voxels; ++voxel) {
      const double part = along(number, voxel);
      const double squares = full.squares[voxel] + part * part;
      if (squares == 0) continue;
      const double products =
          full.products[voxel] + part * (lagged(number, voxel) + part * sum.axis_lag);
      const Expected expected = interpolate(sum.expected, products / squares);
      // A strong effect widens its voxel's draws. Unbounded, they would set the map's threshold.
      const double spread = expected.inflation * std::sqrt(of_terms.squares[voxel]);
      scales[voxel] = static_cast<float>(
          1 / std::max(expected.deviation * std::sqrt(squares), spread / sum.most_spread));
      inflations[voxel] = static_cast<float>(expected.inflation);
    }
    rows.row(0).setZero();
    for (Index i = 0; i < terms.rows(); ++i) {
      rows.row(0) += terms.row(i).cwiseProduct(scales);
      terms.row(i).array() *= scales.array() * inflations.array();
    }
  }
  return all;
}

ContrastStatistic::ContrastStatistic(compute::Device& device, Tile terms, SignFlips flips)
    : device_(device), flips_(std::move(flips)) {
  Tile summary = Tile::Zero(3, terms.cols());
  summary.row(0) = terms.row(0);
  for (const auto& row : terms.rowwise())
    summary.row(1) = summary.row(1).cwiseMax((row.array() != 0).matrix().cast<float>());
  terms.row(0).setZero();
  terms_ = Buffer::of_floats(device, std::move(terms));
  summary_ = Buffer::of_floats(device, std::move(summary));
}

void ContrastStatistic::draw(Range draws, Range strip, Block out) {
  if (std::exchange(drawn_, draws) != draws)
    signs_ = Buffer::of_floats(device_, flips_.signs(draws));
  device_.multiply(signs_.block(), terms_.block().strip(strip), out, Update::assign);
}

}  // namespace gyrus::stats
