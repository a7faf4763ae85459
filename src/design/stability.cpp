#include "gyrus/design/stability.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "gyrus/core/error.hpp"
#include "stability_kernel.hpp"

namespace gyrus::design {
namespace {

/// Few enough voxels for a few hundred trials of them to stay in the second-level cache.
constexpr Index strip_width = 256;

using Strip = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Index pair_number(Index r, Index s) {
  return s * (s + 1) / 2 + r;
}

auto part(const Tile& values, Index row, Range voxels) {
  return values.row(row).segment(voxels.begin, voxels.size()).array();
}

/// The voxels above some floor.
struct Shortlist {
  Indices voxels;
  std::vector<float> scores;
};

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

void Stability::score(const Indices& without, Range voxels, std::vector<float>& scratch,
                      float* out) const {
  scratch.resize(repeats_.rows() * widest_vector);
  score_stability({patterns_.data(), means_.data(), products_.data(), patterns_.cols(),
                   repeats_.data(), repeats_.rows(), repeats_.cols()},
                  without, voxels, scratch.data(), out);
}

Eigen::ArrayXf Stability::without(const Indices& items) const {
  Eigen::ArrayXf scores(patterns_.cols());
  std::vector<float> scratch;
  score(items, {0, scores.size()}, scratch, scores.data());
  return scores;
}

std::vector<Indices> Stability::most_stable_without(std::span<const Indices> sets,
                                                    Index count) const {
  // Nearly always, a set's best voxels score above what twice as many do over all items.
  const Eigen::ArrayXf overall = without();
  const float floor = overall(most_stable(overall, 2 * count)).minCoeff();
  std::vector<Shortlist> lists(sets.size());
  std::array<float, strip_width> scores{};
  std::array<Index, strip_width> places{};
  std::vector<float> scratch;
  for (const Range voxels : split_by_length({0, patterns_.cols()}, strip_width)) {
    for (std::size_t set = 0; set < sets.size(); ++set) {
      score(sets[set], voxels, scratch, scores.data());
      const Index found = find_above(std::span(scores).first(voxels.size()), floor, places.data());
      for (const Index place : std::span(places).first(found)) {
        lists[set].voxels.push_back(voxels.begin + place);
        lists[set].scores.push_back(scores[place]);
      }
    }
  }
  std::vector<Indices> chosen;
  for (const auto& [voxels, listed] : lists) {
    if (std::ssize(voxels) < count) {
      chosen.push_back(most_stable(without(sets[chosen.size()]), count));
      continue;
    }
    chosen.push_back(most_stable(Eigen::ArrayXf::Map(listed.data(), std::ssize(listed)), count));
    for (Index& place : chosen.back()) place = voxels[place];
  }
  return chosen;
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
