#include "gyrus/design/stability.hpp"

#include <algorithm>
#include <functional>

#include "gyrus/core/error.hpp"

namespace gyrus::design {
namespace {

/// Few enough voxels for all that is worked out for them to stay in the first-level cache.
constexpr Index strip_width = 128;
/// Below this share of a sum of squares, what is left of it is rounding error.
constexpr float least_share = 1e-5F;

using Strip = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using StripRow = Eigen::Array<float, 1, Eigen::Dynamic, Eigen::RowMajor, 1, strip_width>;

Index pair_number(Index r, Index s) {
  return s * (s + 1) / 2 + r;
}

auto part(const Tile& values, Index row, Range voxels) {
  return values.row(row).segment(voxels.begin, voxels.size()).array();
}

}  // namespace

Repeats arrange_repeats(const Indices& rows, const Indices& items, Index item_count) {
  std::vector<Indices> shown(item_count);
  for (const Index row : rows) shown[items[row]].push_back(row);
  Repeats repeats(std::ranges::min_element(shown, {}, &Indices::size)->size(), item_count);
  for (Index item = 0; item < item_count; ++item)
    std::copy_n(shown[item].begin(), repeats.rows(), repeats.col(item).begin());
  return repeats;
}

Stability::Stability(const Tile& patterns, Repeats repeats)
    : patterns_(patterns),
      repeats_(std::move(repeats)),
      means_(Tile::Zero(repeats_.rows(), patterns.cols())),
      products_(Tile::Zero(pair_number(0, repeats_.rows()), patterns.cols())) {
  const Index count = repeats_.rows();
  ensure(count >= 2, "stability has two repetitions to compare");
  for (const auto& trials : repeats_.colwise()) {
    for (Index r = 0; r < count; ++r) means_.row(r) += patterns.row(trials[r]);
  }
  means_ /= static_cast<float>(repeats_.cols());

  Strip centred;
  for (const Range voxels : split_by_length({0, patterns.cols()}, strip_width)) {
    centred.resize(count, voxels.size());
    auto products = products_.middleCols(voxels.begin, voxels.size()).array();
    for (const auto& trials : repeats_.colwise()) {
      for (Index s = 0; s < count; ++s) {
        centred.row(s) = part(patterns, trials[s], voxels) - part(means_, s, voxels);
        for (Index r = 0; r <= s; ++r)
          products.row(pair_number(r, s)) += centred.row(r) * centred.row(s);
      }
    }
  }
}

Eigen::ArrayXf Stability::without(const Indices& items) const {
  const Index count = repeats_.rows();
  const Index left_out = std::ssize(items);
  const float mean_weight = 1 / std::sqrt(static_cast<float>(repeats_.cols() - left_out));
  Eigen::ArrayXf scores(patterns_.cols());
  // Per repetition: the items left out, and the shift of the mean that their loss causes.
  std::vector<Strip> lost(count);
  Strip scales;
  for (const Range voxels : split_by_length({0, patterns_.cols()}, strip_width)) {
    const auto product = [&](Index r, Index s) {
      StripRow left = part(products_, pair_number(r, s), voxels);
      for (Index i = 0; i <= left_out; ++i) left -= lost[r].row(i) * lost[s].row(i);
      return left;
    };
    scales.resize(count, voxels.size());
    StripRow sum = StripRow::Zero(voxels.size());
    for (Index s = 0; s < count; ++s) {
      lost[s].setZero(left_out + 1, voxels.size());
      for (Index i = 0; i < left_out; ++i) {
        lost[s].row(i) = part(patterns_, repeats_(s, items[i]), voxels) - part(means_, s, voxels);
        lost[s].row(left_out) += mean_weight * lost[s].row(i);
      }
      const StripRow squares = product(s, s);
      scales.row(s) = squares.sqrt().inverse();
      scales.row(s) = (squares > least_share * part(products_, pair_number(s, s), voxels))
                          .select(scales.row(s), 0);
      for (Index r = 0; r < s; ++r) sum += product(r, s) * scales.row(r) * scales.row(s);
    }
    scores.segment(voxels.begin, voxels.size()) = sum;
  }
  return scores / static_cast<float>(pair_number(0, count - 1));
}

Indices most_stable(const Eigen::ArrayXf& scores, Index count) {
  if (count >= scores.size()) return indices_in({0, scores.size()});
  std::vector<float> sorted(scores.begin(), scores.end());
  std::ranges::nth_element(sorted, sorted.begin() + count - 1, std::greater());
  const float least = sorted[count - 1];
  Index ties = std::count(sorted.begin(), sorted.begin() + count, least);
  Indices chosen;
  for (Index voxel = 0; voxel < scores.size(); ++voxel) {
    if (scores[voxel] > least || (scores[voxel] == least && ties-- > 0)) chosen.push_back(voxel);
  }
  return chosen;
}

}  // namespace gyrus::design
