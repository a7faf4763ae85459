#include "ranks.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cmath>
#include <cstdint>

namespace gyrus::rsa {
namespace {

using Keys = std::vector<std::uint64_t>;

/// Bits that sort as the number does.
std::uint64_t ordered(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value + 0.0F);  // -0 becomes 0.
  return static_cast<std::uint32_t>(bits ^ (bits >> 31)) ^ (bits < 0 ? 0 : 0x8000'0000U);
}

std::uint64_t key_of(std::uint64_t high, std::uint64_t low) {
  return high << 32U | low;
}

std::uint32_t low_half(std::uint64_t key) {
  return static_cast<std::uint32_t>(key);
}

template <typename Key>
void sort(std::vector<Key>& keys) {
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

/// Calls `visit` with each stretch of keys that agree but for their lowest `ignored` bits.
template <typename Visit>
void for_each_tie(const Keys& keys, unsigned ignored, const Visit& visit) {
  const Index count = std::ssize(keys);
  for (Index begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && (keys[end] ^ keys[begin]) >> ignored == 0) ++end;
    visit(Range{begin, end});
  }
}

/// Few values leave room in 32 bits for both a place and a coarse value, and such keys sort twice
/// as fast. The few that agree in their coarse value are then ranked exactly.
constexpr unsigned place_bits = 14;

Eigen::ArrayXf ranks_of_few(const Rdm& values, float least, float scale) {
  const auto count = static_cast<std::uint32_t>(values.size());
  const auto place_of = [](std::uint32_t key) { return key & ((1U << place_bits) - 1); };
  const auto value_of = [&](std::uint32_t key) { return values[place_of(key)]; };
  const Eigen::ArrayXi coarse = ((values - least) * scale).cast<int>();
  std::vector<std::uint32_t> keys(count);
  for (std::uint32_t i = 0; i < count; ++i)
    keys[i] = static_cast<std::uint32_t>(coarse[i]) << place_bits | i;
  sort(keys);

  Eigen::ArrayXf ranks(count);
  const float middle = static_cast<float>(count - 1) / 2;
  const auto agree = [](std::uint32_t first, std::uint32_t second) {
    return (first ^ second) >> place_bits == 0;
  };
  for (std::int32_t i = 0; i < ranks.size(); ++i)
    ranks[place_of(keys[i])] = static_cast<float>(i) - middle;
  for (auto next = keys.begin();
       (next = std::adjacent_find(next, keys.end(), agree)) != keys.end();) {
    const auto end =
        std::find_if_not(next, keys.end(), [&](std::uint32_t key) { return agree(key, *next); });
    std::ranges::sort(next, end, {}, value_of);
    while (next != end) {
      const auto tie_end = std::ranges::upper_bound(next, end, value_of(*next), {}, value_of);
      const float rank =
          static_cast<float>((next - keys.begin()) + (tie_end - keys.begin()) - 1) / 2;
      for (; next != tie_end; ++next) ranks[place_of(*next)] = rank - middle;
    }
  }
  return ranks;
}

}  // namespace

Eigen::ArrayXf centred_ranks(const Rdm& values, bool complete) {
  if (complete && values.size() <= Index{1} << place_bits) {
    const float least = values.minCoeff();
    const float scale =
        static_cast<float>((1U << (32 - place_bits)) - 2) / (values.maxCoeff() - least);
    if (std::isnormal(scale)) return ranks_of_few(values, least, scale);
  }
  Keys keys(values.size());
  Index count = 0;
  for (Index i = 0; i < values.size(); ++i) {
    keys[count] = key_of(ordered(values[i]), i);
    count += std::isnan(values[i]) ? 0 : 1;
  }
  keys.resize(count);
  sort(keys);
  Eigen::ArrayXf ranks = Eigen::ArrayXf::Zero(values.size());
  for_each_tie(keys, 32, [&](Range tie) {
    const float rank = static_cast<float>(tie.begin + tie.end - count) / 2;
    for (Index i = tie.begin; i < tie.end; ++i) ranks[low_half(keys[i])] = rank;
  });
  return ranks;
}

double kendall_tau_a(const Rdm& first, const Rdm& second) {
  // Knight (1966): in the order of the first, discordant pairs are inversions of the second.
  const Index count = first.size();
  Keys keys(count);
  for (Index i = 0; i < count; ++i) keys[i] = key_of(ordered(second[i]), i);
  sort(keys);
  Index untied = pair_count(count);
  std::uint64_t levels = 0;
  Keys joint;
  joint.reserve(count);
  for_each_tie(keys, 32, [&](Range tie) {
    untied -= pair_count(tie.size());
    ++levels;
    for (Index i = tie.begin; i < tie.end; ++i)
      joint.push_back(key_of(ordered(first[low_half(keys[i])]), levels));
  });
  sort(joint);
  for_each_tie(joint, 32, [&](Range tie) { untied -= pair_count(tie.size()); });
  for_each_tie(joint, 0, [&](Range tie) { untied += pair_count(tie.size()); });

  std::vector<std::uint32_t> tree(levels + 1);  // Fenwick's, of the levels seen so far
  Index discordant = pair_count(count);
  for (const std::uint64_t key : joint) {
    for (std::uint32_t at = low_half(key); at > 0; at &= at - 1) discordant -= tree[at];
    for (std::uint32_t at = low_half(key); at <= levels; at += at & -at) ++tree[at];
  }
  return static_cast<double>(untied - 2 * discordant) / static_cast<double>(pair_count(count));
}

}  // namespace gyrus::rsa
