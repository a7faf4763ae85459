#include "gyrus/stats/null.hpp"

#include <limits>

namespace gyrus::stats {
namespace {

/// As the device scales the draws, so that a voxel's own draws never beat the maximum's.
constexpr auto scaled = [](float value, float scale) { return value * (1 / scale); };

}  // namespace

Tally tally_draws(compute::Device& device, Statistic& statistic, Range draws, Index voxels,
                  bool two_sided) {
  // Sizes are compared as squares, which every device can form.
  compute::Buffer squares;
  compute::Block summary = statistic.summary();
  if (two_sided) {
    device.multiply_elements(summary.slice({0, 2}), summary.slice({0, 2}),
                             squares.resize(device, 3, summary.columns).slice({0, 2}));
    summary = squares.block();
  }
  device.clear(summary.row(2));
  const compute::Buffer maxima = compute::Buffer::of_floats(
      device, Tile::Constant(1, draws.size(), -std::numeric_limits<float>::infinity()));
  compute::Buffer values;
  for (const Range some : split_by_length(draws, device.grain().rows)) {
    for (const Range strip : compute::strips_of(device, summary)) {
      const compute::Block drawn = values.resize(device, some.size(), strip.size());
      statistic.draw(some, strip, drawn);
      if (two_sided) device.multiply_elements(drawn, drawn, drawn);
      device.tally(drawn, summary.strip(strip), maxima.block().strip(some.shifted(-draws.begin)));
    }
  }
  const Tile rows = compute::download(device, summary.strip({0, voxels}));
  Tally tally{rows.row(0).binaryExpr(rows.row(1), scaled).transpose(), rows.row(2).transpose(),
              compute::download(device, maxima.block()).transpose(), two_sided};
  if (!two_sided) return tally;
  const Tile signs = compute::download(device, statistic.summary().row(0).strip({0, voxels}));
  for (Index voxel = 0; voxel < voxels; ++voxel)
    tally.observed[voxel] = std::copysign(std::sqrt(tally.observed[voxel]), signs(0, voxel));
  for (float& largest : tally.maxima) largest = largest < 0 ? largest : std::sqrt(largest);
  return tally;
}

void download_draws(compute::Device& device, Statistic& statistic, Range draws,
                    Eigen::Ref<Tile> out) {
  const Range voxels{0, out.cols()};
  const Tile rows = compute::download(device, statistic.summary().strip(voxels));
  // Eigen's own inverse may be approximate, and a draw must tie with an equal observed value.
  const Eigen::RowVectorXf inverse =
      rows.row(0).binaryExpr(rows.row(1), [](float value, float scale) {
        return std::isfinite(scaled(value, scale)) ? 1 / scale : NAN;
      });
  const compute::Block host{out.data(), out.rows(), out.cols(), out.outerStride()};
  compute::Buffer values;
  for (const Range some : split_by_length(draws, device.grain().rows)) {
    const Range places = some.shifted(-draws.begin);
    for (const Range strip : compute::strips_of(device, statistic.summary())) {
      const Range own = strip.overlap(voxels);
      if (own.empty()) continue;
      const compute::Block drawn = values.resize(device, some.size(), strip.size());
      statistic.draw(some, strip, drawn);
      device.download(drawn.strip({0, own.size()}), host.slice(places).strip(own));
      out.block(places.begin, own.begin, some.size(), own.size()).array().rowwise() *=
          inverse.segment(own.begin, own.size()).array();
    }
  }
}

Eigen::RowVectorXf download_observed(compute::Device& device, const Statistic& statistic,
                                     Index voxels) {
  const Tile rows = compute::download(device, statistic.summary().strip({0, voxels}));
  return rows.row(0).binaryExpr(rows.row(1), scaled);
}

}  // namespace gyrus::stats
