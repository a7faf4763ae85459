#include "gyrus/design/patterns.hpp"

#include <numbers>

#include "gyrus/core/linalg.hpp"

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

Array make_patterns(RawResponses& raw, const PatternRecipe& recipe, Eigen::Ref<Tile> patterns) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  for (std::size_t run = 0; run < recipe.runs.size(); ++run) {
    auto series = raw.middleRows(recipe.runs[run].begin, recipe.runs[run].size());
    if (!recipe.drifts.empty()) {
      const Matrix& drifts = recipe.drifts[run];
      // Less the first volume, so that a constant voxel stays exactly constant.
      const Matrix loadings = drifts.transpose() * (series.rowwise() - series.row(0)).matrix();
      series.matrix().noalias() -= drifts * loadings;
    }
    if (!recipe.fixation.empty()) {
      const Row mean = raw(recipe.fixation[run], Eigen::all).colwise().mean();
      const Row baseline = (mean > 0).select(mean, NAN);
      series = 100 * (series.rowwise() / baseline - 1);
    }
  }
  Tile samples(raw.rows(), raw.cols());
  Array offsets = clean_responses(raw, recipe.runs, recipe.standardize, samples);
  for (Index row = 0; row < patterns.rows(); ++row) {
    const Range window = recipe.windows[row];
    patterns.row(row).setZero();
    for (Index sample = window.begin; sample < window.end; ++sample)
      patterns.row(row) += samples.row(sample);
    patterns.row(row) /= static_cast<float>(window.size());
  }
  return offsets;
}

}  // namespace gyrus::design
