#include "gyrus/stats/null.hpp"

#include <limits>

namespace gyrus::stats {

Tally tally_draws(compute::Device& device, Statistic& statistic, Range draws, Index voxels) {
  const compute::Block summary = statistic.summary();
  device.clear(summary.row(2));
  const compute::Buffer maxima = compute::Buffer::of_floats(
      device, Tile::Constant(1, draws.size(), -std::numeric_limits<float>::infinity()));
  compute::Buffer values;
  for (const Range some : split_by_length(draws, device.grain().rows)) {
    for (const Range strip : compute::strips_of(device, summary)) {
      const compute::Block drawn = values.resize(device, some.size(), strip.size());
      statistic.draw(some, strip, drawn);
      device.tally(drawn, summary.strip(strip), maxima.block().strip(some.shifted(-draws.begin)));
    }
  }
  const Tile rows = compute::download(device, summary.strip({0, voxels}));
  // As the device scales the draws, so that a voxel's own draws never beat the maximum's.
  const auto scaled = [](float value, float scale) { return value * (1 / scale); };
  return {rows.row(0).binaryExpr(rows.row(1), scaled).transpose(), rows.row(2).transpose(),
          compute::download(device, maxima.block()).transpose()};
}

}  // namespace gyrus::stats
