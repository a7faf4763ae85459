#pragma once

#include <vector>

#include "gyrus/compute/device.hpp"
#include "gyrus/core/linalg.hpp"

// Owning device memory, and moving matrices to and from it.
namespace gyrus::compute {

/// Owns a block. Copies share it.
class Buffer {
 public:
  Buffer() = default;
  /// An operator: `values`, rounded to float.
  Buffer(Device& device, const MatrixRef& values);
  static Buffer of_floats(Device& device, Tile values);

  /// Reuses the memory where it suffices. The contents are undefined.
  Block resize(Device& device, Index rows, Index columns);
  [[nodiscard]] Block block() const { return block_; }

 private:
  Memory memory_;
  Index capacity_ = 0;
  Block block_;
};

/// Rounds to float. Tiny values become zero, as their products would be slow subnormals.
inline float to_float(double value) {
  return std::abs(value) < 1e-25 ? 0.0F : static_cast<float>(value);
}

template <typename T>
Memory upload(Device& device, std::vector<T> values) {
  const auto host = std::make_shared<std::vector<T>>(std::move(values));
  return device.upload({host, host->data()}, std::ssize(*host) * Index{sizeof(T)});
}

/// `tile` with columns of zeros up to a multiple of voxel_multiple.
Tile padded(const Tile& tile);
Tile download(Device& device, Block block);

Eigensystem eigensystem(Device& device, Matrix symmetric);

/// Stacks the given rows of `from` at the top of `to`.
void gather(Device& device, Block from, const Indices& rows, Block to);

/// The strips in which `device` works through the columns of `block`.
std::vector<Range> strips_of(const Device& device, Block block);

}  // namespace gyrus::compute
