#include "gyrus/stats/sparse_statistic.hpp"

#include <algorithm>
#include <utility>

namespace gyrus::stats {

SparseStatistic::SparseStatistic(compute::Device& device, std::shared_ptr<Statistic> packed,
                                 Indices voxels, Index width)
    : device_(device),
      packed_(std::move(packed)),
      voxels_(std::move(voxels)),
      summary_(spread(compute::download(device, packed_->summary()), {0, width})) {}

void SparseStatistic::draw(Range draws, Range strip, compute::Block out) {
  if (std::exchange(drawn_, draws) != draws) {
    values_.resize(draws.size(), packed_->summary().columns);
    compute::Buffer some;
    for (const Range own : compute::strips_of(device_, packed_->summary())) {
      packed_->draw(draws, own, some.resize(device_, draws.size(), own.size()));
      values_.middleCols(own.begin, own.size()) = compute::download(device_, some.block());
    }
  }
  device_.copy(spread(values_, strip).block(), out);
}

compute::Buffer SparseStatistic::spread(const Tile& values, Range strip) const {
  const Index first = std::ranges::lower_bound(voxels_, strip.begin) - voxels_.begin();
  const Index last = std::ranges::lower_bound(voxels_, strip.end) - voxels_.begin();
  Tile wide = Tile::Zero(values.rows(), strip.size());
  for (Index row = 0; row < values.rows(); ++row) {
    for (Index i = first; i < last; ++i) wide(row, voxels_[i] - strip.begin) = values(row, i);
  }
  return compute::Buffer::of_floats(device_, std::move(wide));
}

}  // namespace gyrus::stats
