#include "gyrus/stats/host_statistic.hpp"

#include <utility>

namespace gyrus::stats {

HostStatistic::HostStatistic(compute::Device& device, const Eigen::ArrayXf& observed, Fill fill)
    : device_(device), voxels_(observed.size()), fill_(std::move(fill)) {
  Tile summary = Tile::Zero(3, voxels_);
  summary.row(0) = observed;
  summary.row(1) = observed.isFinite().select(Eigen::ArrayXf::Ones(voxels_), NAN);
  summary_ = compute::Buffer::of_floats(device, compute::padded(summary));
}

void HostStatistic::draw(Range draws, Range strip, compute::Block out) {
  if (draws != filled_) {
    values_ = {};
    Tile values = Tile::Zero(draws.size(), summary_.block().columns);
    fill_(draws, values.leftCols(voxels_));
    values_ = compute::Buffer::of_floats(device_, std::move(values));
    filled_ = draws;
  }
  device_.copy(values_.block().strip(strip), out);
}

double HostStatistic::bytes(Index voxels, Index draws) {
  return 4 * static_cast<double>((voxels + compute::voxel_multiple) *
                                 (8 + std::min(draws, compute::cpu_grain.rows)));
}

}  // namespace gyrus::stats
