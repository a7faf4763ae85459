#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

enum class NumberKind { signed_integer, unsigned_integer, floating };

/// Turns the stored elements of a binary array into doubles. The input need not be aligned.
struct Decoder {
  Index bytes = 0;  ///< per element
  /// out[i] = stored[i]
  void (*convert)(const std::byte* stored, std::span<double> out) = nullptr;
  /// out[i] = stored[positions[i] - positions[0]]
  void (*gather)(const std::byte* stored, const Index* positions, std::span<double> out) = nullptr;
};

/// Empty where there is no such type. `swapped`: the byte order is not this machine's.
std::optional<Decoder> find_decoder(NumberKind kind, Index bytes, bool swapped);

/// The same for a type code of NIfTI, which GIFTI shares.
std::optional<Decoder> nifti_decoder(int datatype, bool swapped);

}  // namespace gyrus::io
