#pragma once

#include "gyrus/compute/block.hpp"
#include "gyrus/core/matrix.hpp"

// Products of time series with themselves one sample later.
namespace gyrus::stats {

/// Each sample replaced by the sum of those `lag` before and after it in its run.
inline Matrix neighbour_sums(const Matrix& x, Index lag, const std::vector<Range>& runs) {
  Matrix sums = Matrix::Zero(x.rows(), x.cols());
  for (const Range run : runs) {
    const Index length = run.size() - lag;
    sums.middleRows(run.begin, length) += x.middleRows(run.begin + lag, length);
    sums.middleRows(run.begin + lag, length) += x.middleRows(run.begin, length);
  }
  return sums;
}

using VoxelRow = Eigen::Array<double, 1, Eigen::Dynamic>;

/// Per voxel, the sums of squares and of products of neighbours within a run.
struct LagSums {
  LagSums(const Tile& x, const std::vector<Range>& runs)
      : squares(VoxelRow::Zero(x.cols())), products(squares) {
    constexpr Index summed_in_single = 64;
    Eigen::RowVectorXf own(x.cols());
    Eigen::RowVectorXf lagged(x.cols());
    for (const Range run : runs) {
      for (const Range part : split_by_length(run, summed_in_single)) {
        own.setZero();
        lagged.setZero();
        for (Index row = part.begin; row < part.end; ++row) {
          own += x.row(row).cwiseAbs2();
          if (row > run.begin) lagged += x.row(row).cwiseProduct(x.row(row - 1));
        }
        squares += own.array().cast<double>();
        products += lagged.array().cast<double>();
      }
    }
  }

  VoxelRow squares, products;
};

/// For a CPU device, whose memory is the host's.
inline compute::Block block_of(Tile& tile) {
  return {tile.data(), tile.rows(), tile.cols(), tile.cols()};
}

}  // namespace gyrus::stats
