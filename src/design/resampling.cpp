#include "gyrus/design/resampling.hpp"

#include <Eigen/SparseCore>
#include <cmath>
#include <numbers>

#include "gyrus/design/haemodynamics.hpp"

namespace gyrus::design {
namespace {

constexpr double lobes = 3;
/// Of a TR. It keeps a time written as 3 * 0.7 from missing its volume by rounding.
constexpr double margin = 1e-6;

double lanczos(double x) {
  const auto sinc = [](double at) {
    return at == 0 ? 1 : std::sin(std::numbers::pi * at) / (std::numbers::pi * at);
  };
  return std::abs(x) < lobes ? sinc(x) * sinc(x / lobes) : 0;
}

/// Over a stretch, by the midpoint rule in steps of a twentieth of a TR or less.
double lanczos_area(double from, double to) {
  from = std::max(from, -lobes);
  to = std::min(to, lobes);
  if (to <= from) return 0;
  const double steps = std::ceil(20 * (to - from));
  const double step = (to - from) / steps;
  return step * Array::LinSpaced(static_cast<Index>(steps), from + step / 2, to - step / 2)
                    .unaryExpr(&lanczos)
                    .sum();
}

/// What a row adds to a volume, from its onset and end in TRs after that volume.
double weight_of(double from, double to, double tr, Resampling method) {
  const bool impulse = from == to;
  if (method == Resampling::haemodynamic) {
    return impulse ? impulse_response(-from * tr)
                   : step_response(-from * tr) - step_response(-to * tr);
  }
  if (method == Resampling::lanczos)
    return impulse ? lanczos(from - 0.5) / tr : lanczos_area(from - 0.5, to - 0.5);
  if (impulse) return from >= -margin && from < 1 - margin ? 1 / tr : 0;
  const double share = std::min(to, 1.0) - std::max(from, 0.0);
  return share > margin * std::min(1.0, to - from) ? share : 0;
}

}  // namespace

Matrix resample(const MatrixRef& values, std::span<const Stretch> stretches, Index volumes,
                double tr, Resampling method) {
  const double reach = method == Resampling::haemodynamic ? response_seconds / tr : lobes;
  const auto volume_at = [&](double time) {
    return static_cast<Index>(std::clamp(time, 0.0, static_cast<double>(volumes)));
  };
  Matrix sums = Matrix::Zero(volumes, values.cols());
  Array covered = Array::Zero(volumes);
  std::vector<Eigen::Triplet<double, Index>> weights;
  const auto add_weights = [&] {
    Eigen::SparseMatrix<double, Eigen::RowMajor, Index> matrix(volumes, values.rows());
    matrix.setFromTriplets(weights.begin(), weights.end());
    sums += matrix * values;
    weights.clear();
  };
  for (const Stretch& stretch : stretches) {
    const double from = stretch.onset / tr;
    const double to = (stretch.onset + stretch.duration) / tr;
    for (Index volume = volume_at(from - lobes - 1); volume < volume_at(to + reach + 2); ++volume) {
      const auto time = static_cast<double>(volume);
      const double weight = weight_of(from - time, to - time, tr, method);
      if (weight == 0) continue;
      weights.emplace_back(volume, stretch.row, weight);
      covered[volume] += weight;
    }
    // Many long stretches would else hold rows x volumes weights at once.
    if (weights.size() > std::size_t{1} << 20) add_weights();
  }
  add_weights();
  if (method == Resampling::mean) sums.array().colwise() /= (covered > 0).select(covered, 1);
  return sums;
}

}  // namespace gyrus::design
