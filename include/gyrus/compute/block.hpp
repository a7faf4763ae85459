#pragma once

#include <cstdint>

#include "gyrus/core/range.hpp"

namespace gyrus::compute {

/// A block of voxels is a multiple of this wide, padded with zeros.
inline constexpr Index voxel_multiple = 64;

/// A view of a row-major matrix in a device's memory.
struct Block {
  float* data = nullptr;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;

  [[nodiscard]] Block slice(Range range) const {
    return {data + range.begin * stride, range.size(), columns, stride};
  }
  [[nodiscard]] Block row(Index i) const { return slice({i, i + 1}); }
  [[nodiscard]] Block strip(Range range) const {
    return {data + range.begin, rows, range.size(), stride};
  }
  /// Rows first, first + step, and so on.
  [[nodiscard]] Block every(Index step, Index first) const {
    return {data + first * stride, rows / step, columns, stride * step};
  }
  /// Each `height` rows as one long row. Needs stride == columns.
  [[nodiscard]] Block joined(Index height) const {
    return {data, rows / height, columns * height, columns * height};
  }
};

enum class Update { assign, add, add_square };

/// Losses as quadratic forms in the scores t and e at some points of a penalty path. For each form
/// f of point j: losses[rows[f]] += base[j] + t[j]' coefficients[f] [t[j]; e[j]].
struct Forms {
  Index width;                ///< scores per point
  Index count;                ///< of forms at these points
  const std::int32_t* first;  ///< on the device: each point's first form, and one past the last
  const std::int32_t* rows;   ///< on the device; all differ
  Block coefficients;         ///< (forms x width) x 2 width; each form is zero below its diagonal
  Block base;                 ///< points x voxels
  Block fit;                  ///< t: (points x width) x voxels
  Block held_out;             ///< e: likewise
};

/// The row that holds the pair (first, first + distance) of `groups`: by distance, then by first.
constexpr Index pair_row(Index groups, Index first, Index distance) {
  return distance * groups - distance * (distance - 1) / 2 + first;
}

}  // namespace gyrus::compute
