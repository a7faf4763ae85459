#pragma once

#include "gyrus/compute/block.hpp"
#include "gyrus/core/matrix.hpp"

// The CPU's single-precision product, for work that has no use for a device.
namespace gyrus::compute {

/// The caller sees to it that a constant tile is only read.
inline Block block_of(const Tile& tile) {
  return {const_cast<float*>(tile.data()), tile.rows(), tile.cols(), tile.cols()};
}

/// As Device::multiply: `b` and `out` are a multiple of voxel_multiple wide.
void multiply_on_host(Block a, Block b, Block out, Update update = Update::assign);

}  // namespace gyrus::compute
