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

}  // namespace gyrus
