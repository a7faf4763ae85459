#include "gyrus/stats/region_test.hpp"

#include <map>

namespace gyrus::stats {
namespace {

struct Member {
  Index column;
  Index region;
  double weight;
};

void add_rows(const Tile& values, const std::vector<Member>& members, Eigen::Ref<Matrix> sums) {
  constexpr Index rows_in_cache = 32;
  for (const Range rows : split_by_length({0, values.rows()}, rows_in_cache)) {
    for (const auto& [column, region, weight] : members) {
      for (Index row = rows.begin; row < rows.end; ++row)
        sums(row, region) += weight * values(row, column);
    }
  }
}

}  // namespace

RegionTest::RegionTest(Index regions, Index draws)
    : sums_(Matrix::Zero(1 + draws, regions)), voxels_(Array::Zero(regions)) {}

void RegionTest::add(compute::Device& device, Statistic& statistic,
                     std::span<const Index> regions) {
  std::map<Range, std::vector<Member>> strips;
  for (const Range strip : compute::strips_of(device, statistic.summary())) {
    const Tile summary = compute::download(device, statistic.summary().slice({0, 2}).strip(strip));
    for (const Index voxel : indices_in(strip.overlap({0, std::ssize(regions)}))) {
      const Index column = voxel - strip.begin;
      const double weight = 1 / static_cast<double>(summary(1, column));
      if (regions[voxel] < 0 || !std::isfinite(weight * summary(0, column))) continue;
      strips[strip].push_back({column, regions[voxel], weight});
      ++voxels_[regions[voxel]];
    }
    if (strips.contains(strip)) add_rows(summary.topRows(1), strips[strip], sums_.topRows(1));
  }
  compute::Buffer values;
  for (const Range draws : split_by_length({0, sums_.rows() - 1}, device.grain().rows)) {
    for (const auto& [strip, members] : strips) {
      const compute::Block drawn = values.resize(device, draws.size(), strip.size());
      statistic.draw(draws, strip, drawn);
      add_rows(compute::download(device, drawn), members,
               sums_.middleRows(1 + draws.begin, draws.size()));
    }
  }
}

PValues RegionTest::p_values(bool two_sided) const {
  const auto total = static_cast<double>(sums_.rows());
  Array standardised = Array::Constant(voxels_.size(), NAN);
  PValues p{standardised, standardised};
  Array maxima = Array::Constant(sums_.rows(), -INFINITY);
  for (Index region = 0; region < voxels_.size(); ++region) {
    if (voxels_[region] == 0) continue;
    Array values = sums_.col(region);
    if (two_sided) values = values.abs();
    // Equal sums of different accuracies differ by their rounding, and must still tie.
    const double reached = values[0] - 1e-6 * std::abs(values[0]);
    p.uncorrected[region] = static_cast<double>((values >= reached).count()) / total;
    const double mean = values.mean();
    const double spread = std::max((values - mean).matrix().norm(), 1e-30 + 1e-6 * std::abs(mean));
    standardised[region] = (reached - mean) / spread;
    maxima = maxima.max((values - mean) / spread);
  }
  for (Index region = 0; region < voxels_.size(); ++region) {
    if (voxels_[region] > 0)
      p.family_wise[region] = static_cast<double>((maxima >= standardised[region]).count()) / total;
  }
  return p;
}

}  // namespace gyrus::stats
