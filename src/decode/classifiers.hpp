#pragma once

#include "gyrus/compute/buffer.hpp"
#include "gyrus/decode/classifier.hpp"

// What the classifiers share.
namespace gyrus::decode {

std::unique_ptr<Classifier> make_naive_bayes(Index classes, Matrix train, Matrix test);
std::unique_ptr<Classifier> make_correlation(Index classes, Matrix train, Matrix test);
std::unique_ptr<Classifier> make_linear(const Method& method, Index classes, Matrix train,
                                        Matrix test);

/// The problems are too small for a GPU.
compute::Device& cpu();

/// A matrix of zeros, aligned for the vector units.
compute::Buffer zeros(Index rows, Index columns);

/// `values` in single precision, padded with zeros to a multiple of columns.
compute::Buffer padded(const MatrixRef& values, Index multiple = compute::voxel_multiple);

/// Centres both by the training patterns, and returns those patterns' variance per voxel.
Eigen::ArrayXXd centre_voxels(Matrix& train, Matrix& test);

}  // namespace gyrus::decode
