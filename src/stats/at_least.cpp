#include "gyrus/stats/at_least.hpp"

#include <algorithm>
#include <numeric>

namespace gyrus::stats {
namespace {

/// One subject's statistic may lie some percent above its draws on average, which does its own test
/// no harm. A sum over many would take that for an effect, so it must exceed its draws by this
/// much.
constexpr double allowance = 1.2;

/// Sorts them. Any `null` subjects could be the ones without an effect.
double simes(std::vector<double>& p, Index least, Index null) {
  if (std::ssize(p) < least) return NAN;
  std::ranges::sort(p);
  double combined = 1;
  for (Index rank = 1; least + rank - 1 <= std::ssize(p); ++rank) {
    combined = std::min(
        combined, p[least + rank - 2] * static_cast<double>(null) / static_cast<double>(rank));
  }
  return combined;
}

}  // namespace

PooledScores::PooledScores(compute::Device& device, const Blocks& blocks, SignOperators& signs,
                           Index least, const Tile& observed, Tile pairs)
    : device_(device), signs_(signs) {
  // The draws' mean comes from each block with itself, and their variance from all other pairs.
  Eigen::RowVectorXf mean = Eigen::RowVectorXf::Zero(pairs.cols());
  for (Index block = 0; block < blocks.count(); ++block) {
    mean += pairs.row(block);
    pairs.row(block).setZero();
    if (blocks.touches_next[block])
      pairs.row(compute::pair_row(blocks.count(), block, 1)).setZero();
  }
  Tile summary = Tile::Zero(3, pairs.cols());
  for (Index row = 0; row < pairs.rows(); ++row) summary.row(1) += pairs.row(row).cwiseAbs2();
  summary.row(1) = 2 * summary.row(1).cwiseSqrt();

  std::vector<double> own;
  for (Index voxel = 0; voxel < observed.cols(); ++voxel) {
    own.clear();
    for (Index subject = 0; subject < observed.rows(); ++subject) {
      if (std::isfinite(observed(subject, voxel))) own.push_back(observed(subject, voxel));
    }
    if (std::ssize(own) < least) {
      summary(1, voxel) = NAN;
      continue;
    }
    std::ranges::sort(own);
    const double sum = std::accumulate(own.begin(), own.end() - (least - 1), 0.0);
    summary(0, voxel) = static_cast<float>(sum / allowance) - mean[voxel];
  }
  pairs_ = compute::Buffer::of_floats(device, compute::padded(pairs));
  summary_ = compute::Buffer::of_floats(device, compute::padded(summary));
}

void PooledScores::draw(Range draws, Range strip, compute::Block out) {
  device_.multiply(signs_.get(SignOperators::Kind::pairs, draws), pairs_.block().strip(strip), out,
                   compute::Update::assign);
}

PValues at_least(const std::vector<PValues>& subjects, Index least) {
  PValues result = subjects.front();
  std::vector<double> uncorrected;
  std::vector<double> family_wise;
  for (Index voxel = 0; voxel < result.uncorrected.size(); ++voxel) {
    uncorrected.clear();
    family_wise.clear();
    for (const PValues& p : subjects) {
      if (std::isnan(p.uncorrected[voxel])) continue;
      uncorrected.push_back(p.uncorrected[voxel]);
      family_wise.push_back(p.family_wise[voxel]);
    }
    result.uncorrected[voxel] = simes(uncorrected, least, std::ssize(uncorrected) - least + 1);
    // Which subjects have no effect differs from voxel to voxel, so all of them count.
    result.family_wise[voxel] = simes(family_wise, least, std::ssize(subjects));
  }
  return result;
}

}  // namespace gyrus::stats
