#include "gyrus/core/random.hpp"

#include <Random123/philox.h>

#include <cmath>
#include <numbers>

#include "gyrus/core/checksum.hpp"

namespace gyrus {

RandomStream::RandomStream(std::uint64_t seed, std::string_view purpose, std::uint64_t index)
    : seed_(seed), purpose_(checksum(purpose)), index_(index) {}

std::uint64_t RandomStream::bits() {
  return r123::Philox4x64()({{counter_++, index_, 0, 0}}, {{seed_, purpose_}})[0];
}

double RandomStream::uniform() {
  return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52;
}

double RandomStream::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace gyrus
