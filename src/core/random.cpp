#include "gyrus/core/random.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "gyrus/core/checksum.hpp"

namespace gyrus {

RandomStream::RandomStream(std::uint64_t seed, std::string_view purpose, std::uint64_t index)
    : seed_(seed), purpose_(checksum(purpose)), index_(index) {}

std::uint64_t RandomStream::bits() {
  const std::uint64_t word = counter_++ % words_.size();
  if (word == 0) {
    const auto block =
        r123::Philox4x64()({{counter_ / words_.size(), index_, 0, 0}}, {{seed_, purpose_}});
    std::copy(block.begin(), block.end(), words_.begin());
  }
  return words_[word];
}

double RandomStream::uniform() {
  return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52;
}

double RandomStream::normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  const double radius = std::sqrt(-2 * std::log(uniform()));
  const double angle = 2 * std::numbers::pi * uniform();
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

Index RandomStream::below(Index bound) {
  // Lemire (2019): the high word of a product, redrawn for the few low words that would bias it.
  const auto count = static_cast<std::uint64_t>(bound);
  for (;;) {
    const __uint128_t product = __uint128_t{bits()} * count;
    const auto low = static_cast<std::uint64_t>(product);
    if (low >= count || low >= -count % count) return static_cast<Index>(product >> 64U);
  }
}

void RandomStream::shuffle(std::span<Index> values) {
  for (Index last = std::ssize(values) - 1; last > 0; --last)
    std::swap(values[last], values[below(last + 1)]);
}

}  // namespace gyrus
