#include "gyrus/compute/buffer.hpp"

namespace gyrus::compute {

Buffer::Buffer(Device& device, const MatrixRef& values) {
  Tile rounded(values.rows(), values.cols());
  // A few columns at a time, so that both sides of the transposition stay in cache.
  for (const Range part : split_by_length({0, values.cols()}, 16)) {
    for (Index row = 0; row < values.rows(); ++row) {
      for (Index column = part.begin; column < part.end; ++column) {
        rounded(row, column) = to_float(values(row, column));
      }
    }
  }
  *this = of_floats(device, std::move(rounded));
}

Buffer Buffer::of_floats(Device& device, Tile values) {
  const auto host = std::make_shared<Tile>(std::move(values));
  Buffer buffer;
  buffer.memory_ = device.upload({host, host->data()}, host->size() * Index{sizeof(float)});
  buffer.capacity_ = host->size();
  buffer.resize(device, host->rows(), host->cols());
  return buffer;
}

Block Buffer::resize(Device& device, Index rows, Index columns) {
  if (rows * columns > capacity_) {
    memory_.reset();
    memory_ = device.allocate(rows * columns * Index{sizeof(float)});
    capacity_ = rows * columns;
  }
  block_ = {static_cast<float*>(memory_.get()), rows, columns, columns};
  return block_;
}

Tile padded(const Tile& tile) {
  Tile wide = Tile::Zero(tile.rows(), round_up(tile.cols(), voxel_multiple));
  wide.leftCols(tile.cols()) = tile;
  return wide;
}

Tile download(Device& device, Block block) {
  Tile tile(block.rows, block.columns);
  device.download(block, {tile.data(), tile.rows(), tile.cols(), tile.cols()});
  return tile;
}

Eigensystem eigensystem(Device& device, Matrix symmetric) {
  if (symmetric.rows() < device.grain().least_eigensystem)
    return gyrus::eigensystem(std::move(symmetric));
  Vector values(symmetric.rows());
  device.decompose(values.size(), symmetric.data(), values.data());
  return {std::move(values), std::move(symmetric)};
}

void gather(Device& device, Block from, const Indices& rows, Block to) {
  Index filled = 0;
  for (const Range stretch : stretches_of(rows)) {
    device.copy(from.slice(stretch), to.slice({filled, filled + stretch.size()}));
    filled += stretch.size();
  }
}

std::vector<Range> strips_of(const Device& device, Block block) {
  return split_by_length({0, block.columns}, device.grain().voxels);
}

}  // namespace gyrus::compute
