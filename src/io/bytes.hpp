#pragma once

#include <cstddef>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// The most that deflate can shrink data by.
constexpr Index max_deflate_ratio = 1032;

/// The contents of a file, or of a member of an archive. Going back in compressed contents starts
/// them again.
class Bytes {
 public:
  virtual ~Bytes() = default;

  [[nodiscard]] virtual bool compressed() const = 0;
  /// Refuses contents that cannot be so long.
  virtual void require_size(Index needed) const = 0;
  /// Refuses contents that end before `out` is full.
  virtual void read(Index offset, std::span<std::byte> out) = 0;
  /// Decompresses what is left, which verifies the checksums.
  virtual void finish() = 0;
};

}  // namespace gyrus::io
