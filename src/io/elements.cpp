#include "elements.hpp"

#include <nifti1.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace gyrus::io {
namespace {

/// IEEE binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    // In a float's fields the value is 2^112 too small, subnormal or not.
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13U;
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t not_finite = magnitude >= 0x0f800000U ? 0x7f800000U : 0U;
    return std::bit_cast<float>(sign | magnitude | not_finite) * 0x1p112F;
  }
};

template <class T, bool Swapped>
double load(const std::byte* stored, Index position) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), stored + position * sizeof(T), sizeof(T));
  if constexpr (Swapped) std::reverse(bytes.begin(), bytes.end());
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return static_cast<double>(value);
}

template <class T, bool Swapped>
constexpr Decoder decoder{
    sizeof(T),
    [](const std::byte* stored, std::span<double> out) {
      for (Index i = 0; i < std::ssize(out); ++i) out[i] = load<T, Swapped>(stored, i);
    },
    [](const std::byte* stored, const Index* positions, std::span<double> out) {
      for (Index i = 0; i < std::ssize(out); ++i) {
        out[i] = load<T, Swapped>(stored, positions[i] - positions[0]);
      }
    }};

template <class... Types>
std::optional<Decoder> among(Index bytes, bool swapped) {
  for (const Decoder& option : {(swapped ? decoder<Types, true> : decoder<Types, false>)...}) {
    if (option.bytes == bytes) return option;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Decoder> find_decoder(NumberKind kind, Index bytes, bool swapped) {
  switch (kind) {
    case NumberKind::signed_integer:
      return among<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(bytes, swapped);
    case NumberKind::unsigned_integer:
      return among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(bytes, swapped);
    case NumberKind::floating:
      return among<Half, float, double, long double>(bytes, swapped);
  }
  return std::nullopt;
}

std::optional<Decoder> nifti_decoder(int datatype, bool swapped) {
  const auto among_codes = [&](NumberKind kind, std::array<int, 4> codes, Index least_bytes) {
    const Index place = std::ranges::find(codes, datatype) - codes.begin();
    return place < 4 ? find_decoder(kind, least_bytes << place, swapped) : std::nullopt;
  };
  if (auto found =
          among_codes(NumberKind::signed_integer, {DT_INT8, DT_INT16, DT_INT32, DT_INT64}, 1))
    return found;
  if (auto found =
          among_codes(NumberKind::unsigned_integer, {DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64}, 1))
    return found;
  return among_codes(NumberKind::floating, {DT_FLOAT32, DT_FLOAT64, DT_FLOAT128, DT_UNKNOWN}, 4);
}

}  // namespace gyrus::io
