#include "gyrus/stats/sign_flips.hpp"

#include <utility>

#include "gyrus/core/random.hpp"

namespace gyrus::stats {

SignFlips::SignFlips(std::uint64_t seed, Index blocks, Index wanted)
    : seed_(seed),
      blocks_(blocks),
      exhaustive_(blocks < 40 && (Index{1} << (blocks - 1)) - 1 <= wanted),
      count_(exhaustive_ ? (Index{1} << (blocks - 1)) - 1 : wanted) {}

SignFlips::SignFlips(const Shuffles& labels)
    : blocks_(std::ssize(labels.observed())), count_(labels.count()), labels_(labels) {}

Tile SignFlips::signs(Range draws) const {
  Tile signs(draws.size(), blocks_);
  const std::vector<Indices> labels = labels_ ? labels_->labellings(draws) : std::vector<Indices>();
  for (Index row = 0; row < draws.size(); ++row) {
    if (labels_) {
      for (Index item = 0; item < blocks_; ++item)
        signs(row, item) = labels[1 + row][item] == labels[0][item] ? 1 : -1;
      continue;
    }
    const auto draw = static_cast<std::uint64_t>(draws.begin + row);
    RandomStream random(seed_, "flip", draw);
    std::uint64_t bits = 0;
    for (Index block = 0; block < blocks_; ++block, bits >>= 1U) {
      if (block % 64 == 0) bits = exhaustive_ ? (draw + 1) << 1U : random.bits();
      signs(row, block) = 1 - 2 * static_cast<float>(bits & 1U);
    }
  }
  return signs;
}

SignOperators::SignOperators(compute::Device& device, const SignFlips& flips, const Blocks& blocks)
    : device_(device), flips_(flips), touching_(blocks.count() - 1) {
  for (Index i = 0; i < touching_.size(); ++i) touching_[i] = blocks.touches_next[i] ? 1 : 0;
}

compute::Block SignOperators::get(Kind kind, Range draws) {
  if (draws != std::exchange(last_, draws) && bytes_ > device_.grain().cache_bytes) {
    made_.clear();
    bytes_ = 0;
  }
  const auto [entry, is_new] = made_.try_emplace({draws, kind});
  if (is_new) {
    Tile values = make(kind, draws);
    bytes_ += values.size() * Index{sizeof(float)};
    entry->second = compute::Buffer::of_floats(device_, std::move(values));
  }
  return entry->second.block();
}

Tile SignOperators::make(Kind kind, Range draws) const {
  Tile signs = flips_.signs(draws);
  const Index blocks = signs.cols();
  const auto products = [&](Index distance) {
    return 2 * signs.leftCols(blocks - distance).cwiseProduct(signs.rightCols(blocks - distance));
  };
  if (kind == Kind::signs) return signs;
  if (kind == Kind::neighbours) return -products(1) * touching_.asDiagonal();

  Tile pairs(signs.rows(), compute::pair_row(blocks, 0, blocks));
  pairs.leftCols(blocks).setOnes();
  for (Index distance = 1; distance < blocks; ++distance) {
    pairs.middleCols(compute::pair_row(blocks, 0, distance), blocks - distance) =
        products(distance);
  }
  pairs.middleCols(blocks, blocks - 1).array().rowwise() *= 1 - touching_.array();
  return pairs;
}

}  // namespace gyrus::stats
