#include "classifiers.hpp"

#include "kernels.hpp"

namespace gyrus::decode {

std::unique_ptr<Classifier> make_classifier(const Method& method, Index classes, Matrix train,
                                            Matrix test) {
  switch (method.kind) {
    case Kind::naive_bayes:
      return make_naive_bayes(classes, std::move(train), std::move(test));
    case Kind::correlation:
      return make_correlation(classes, std::move(train), std::move(test));
    default:
      return make_linear(method, classes, std::move(train), std::move(test));
  }
}

compute::Device& cpu() {
  static const std::unique_ptr<compute::Device> device = compute::make_cpu_device();
  return *device;
}

compute::Buffer zeros(Index rows, Index columns) {
  compute::Buffer buffer;
  view(buffer.resize(cpu(), rows, columns)).setZero();
  return buffer;
}

compute::Buffer padded(const MatrixRef& values, Index multiple) {
  compute::Buffer buffer = zeros(values.rows(), round_up(values.cols(), multiple));
  view(buffer.block()).leftCols(values.cols()) = values.cast<float>();
  return buffer;
}

Eigen::ArrayXXd centre_voxels(Matrix& train, Matrix& test) {
  // From the first pattern, so that a constant voxel has a variance of exactly zero.
  const RowVector mean = train.row(0) + (train.rowwise() - train.row(0)).colwise().mean();
  train.rowwise() -= mean;
  test.rowwise() -= mean;
  return train.colwise().squaredNorm() / static_cast<double>(train.rows());
}

}  // namespace gyrus::decode
