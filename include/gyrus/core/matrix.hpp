#pragma once

#include <Eigen/Core>

#include "gyrus/core/range.hpp"

namespace gyrus {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;
using Array = Eigen::ArrayXd;
using MatrixRef = Eigen::Ref<const Matrix>;

/// Samples x voxels with voxels adjacent, so that a vector register spans voxels.
using Tile = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace gyrus
