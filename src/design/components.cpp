#include "gyrus/design/components.hpp"

#include "gyrus/core/linalg.hpp"
#include "gyrus/design/features.hpp"

namespace gyrus::design {

Matrix principal_components(const MatrixRef& values, const Indices& training, Index count) {
  const Matrix centred = centred_by_rows(values, training, false);
  const Eigensystem all = principal_axes(centred(training, Eigen::all).transpose());
  Matrix axes = Matrix::Zero(values.cols(), count);
  for (Index i = 0; i < std::min(count, all.values.size()); ++i) {
    const auto axis = all.vectors.col(all.values.size() - 1 - i);
    // The sign is the library's whim, so make the largest loading positive.
    Index largest = 0;
    axis.cwiseAbs().maxCoeff(&largest);
    axes.col(i) = axis[largest] < 0 ? Vector(-axis) : axis;
  }
  return centred * axes;
}

}  // namespace gyrus::design
