#include "gyrus/design/stability.hpp"

#include <algorithm>
#include <functional>

#include "gyrus/core/error.hpp"
#include "stability_kernel.hpp"

namespace gyrus::design {
namespace {

/// Few enough voxels for a few hundred trials of them to stay in the second-level cache.
constexpr Index strip_width = 256;

Index pair_number(Index r, Index s) {
  return s * (s + 1) / 2 + r;
}

auto part(const Tile& values, Index row, Range voxels) {
  return values.row(row).segment(voxels.begin, voxels.size()).array();
}

/// Nearly always, the best `count` voxels of a training set score above this.
float likely_floor(const Eigen::ArrayXf& overall, Index count) {
  return overall(most_stable(overall, count + count / 4 + 16)).minCoeff();
}

Indices places_above(const Eigen::ArrayXf& values, float floor) {
  Indices places(values.size());
  Index found = 0;
  for (Index place = 0; place < values.size(); ++place) {
    places[found] = place;
    found += static_cast<Index>(values[place] > floor);
  }
  places.resize(found);
  return places;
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
      means_(repeats_.rows(), patterns.cols()),
      products_(pair_number(0, repeats_.rows()), patterns.cols()) {
  ensure(repeats_.rows() >= 2, "stability has two repetitions to compare");
  sum_products(sums(), means_.data(), products_.data());
}

StabilitySums Stability::sums() const {
  return {patterns_.data(), means_.data(),   products_.data(), patterns_.cols(),
          repeats_.data(),  repeats_.rows(), repeats_.cols()};
}

Eigen::ArrayXf Stability::without(const Indices& items) const {
  Eigen::ArrayXf scores(patterns_.cols());
  score_stability(sums(), items, scores.data());
  return scores;
}

// Scale each repetition to unit length. Lost items take a positive semidefinite D out of the
// correlations P, and leave the sum of w_r w_s (P - D)_rs over r != s, for w_r^2 = 1 / (1 - D_rr).
// That is at most the sum of w_r w_s P_rs, plus that of w_r^2 D_rr.
Eigen::ArrayXf Stability::upper_bounds(Index lost) const {
  using Row = Eigen::Array<float, 1, Eigen::Dynamic, Eigen::RowMajor, 1, strip_width>;
  constexpr float rounding = 1e-3F;
  const Index count = repeats_.rows();
  // D_rr is at most this times the largest square, the shift of the mean included.
  const auto reach =
      static_cast<float>(lost * repeats_.cols()) / static_cast<float>(repeats_.cols() - lost);
  Eigen::ArrayXf bounds(patterns_.cols());
  for (const Range voxels : split_by_length({0, patterns_.cols()}, strip_width)) {
    const auto product = [&](Index r, Index s) {
      return part(products_, pair_number(r, s), voxels);
    };
    const auto square = [&](Index r, Index item) {
      return (part(patterns_, repeats_(r, item), voxels) - part(means_, r, voxels)).square();
    };
    const Row zero = Row::Zero(voxels.size());
    std::vector<Row> least_left;  // of each repetition's sum of squares
    Row sum = zero;
    for (Index s = 0; s < count; ++s) {
      Row largest = zero;
      for (Index item = 0; item < repeats_.cols(); ++item) largest = largest.max(square(s, item));
      least_left.emplace_back((product(s, s) - reach * largest).max(0));
      for (Index r = 0; r < s; ++r) {
        sum += 2 * product(r, s).max(0) / (least_left[r].sqrt() * least_left[s].sqrt()) +
               2 * product(r, s).min(0) / (product(r, r).sqrt() * product(s, s).sqrt());
      }
    }
    for (Row& left : least_left) left = left.inverse();
    Row largest = zero;
    for (Index item = 0; item < repeats_.cols(); ++item) {
      Row own = zero;
      for (Index r = 0; r < count; ++r) own += square(r, item) * least_left[r];
      largest = largest.max(own);
    }
    sum = (sum + reach * largest) / static_cast<float>(count * (count - 1)) + rounding;
    bounds.segment(voxels.begin, voxels.size()) = sum.isNaN().select(INFINITY, sum);
  }
  return bounds;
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

StableVoxels::StableVoxels(Stability stability, Index count, Index lost)
    : all_(std::move(stability)),
      count_(count),
      floor_(likely_floor(all_.without(), count)),
      contenders_(places_above(all_.upper_bounds(lost), floor_)),
      patterns_(all_.patterns_(Eigen::all, contenders_)),
      theirs_(patterns_, all_.repeats_) {}

Indices StableVoxels::without(const Indices& items) const {
  const Eigen::ArrayXf scores = theirs_.without(items);
  const Indices passing = places_above(scores, floor_);
  if (std::ssize(passing) < count_) return most_stable(all_.without(items), count_);
  Indices chosen = most_stable(scores(passing), count_);
  for (Index& place : chosen) place = contenders_[passing[place]];
  return chosen;
}

}  // namespace gyrus::design
