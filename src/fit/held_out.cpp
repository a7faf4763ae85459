#include "held_out.hpp"

#include <cmath>
#include <limits>

namespace gyrus::fit {

HeldOutResponses::HeldOutResponses(const Tile& responses, const design::Split& split)
    : values_(split.held_out.size(), responses.cols()),
      training_means_(RowVector::Zero(responses.cols())) {
  for (const Index row : split.fit) training_means_ += responses.row(row).cast<double>();
  training_means_ /= static_cast<double>(split.fit.size());
  for (const Range part : split_by_length({0, responses.cols()}, 16)) {
    for (Index row = 0; row < values_.rows(); ++row) {
      for (Index voxel = part.begin; voxel < part.end; ++voxel) {
        values_(row, voxel) = responses(split.held_out[row], voxel) - training_means_[voxel];
      }
    }
  }
}

void HeldOutResponses::measure(Index voxel, const Eigen::Ref<const Vector>& prediction,
                               const Extras& extras, const Measures& rows,
                               Eigen::Ref<Eigen::VectorXf> out) const {
  const auto y = of(voxel);
  const auto samples = static_cast<double>(y.size());
  const double total = y.squaredNorm();
  const double squares = prediction.squaredNorm();
  const double products = prediction.dot(y);
  const double y_sum = y.sum();
  const double sum = prediction.sum();
  const double spread = squares - sum * sum / samples;
  const double y_spread = total - y_sum * y_sum / samples;
  // A constant, such as the prediction of a model with no weights, correlates with nothing.
  const bool varies = spread > 1e-12 * squares && y_spread > 1e-12 * total;
  const double r = varies ? (products - sum * y_sum / samples) / std::sqrt(spread * y_spread) : 0;

  out[Measures::voxel] = static_cast<float>(voxel);
  out[Measures::total] = static_cast<float>(total);
  out[Measures::explained] = static_cast<float>(2 * products - squares);
  out[Measures::correlation] =
      y.size() > 1 ? static_cast<float>(r) : std::numeric_limits<float>::quiet_NaN();
  for (Index part = 0; part < rows.part_errors.size(); ++part) {
    double change = 0;
    double part_total = 0;
    for (const Index row : extras.parts[part]) {
      change += prediction[row] * (prediction[row] - 2 * y[row]);
      part_total += y[row] * y[row];
    }
    if (!rows.part_totals.empty())
      out[rows.part_totals.begin + part] = static_cast<float>(part_total);
    out[rows.part_errors.begin + part] = static_cast<float>(change);
  }
  if (!rows.predictions.empty()) {
    out.tail(y.size()) = (prediction.array() + training_means_[voxel]).cast<float>();
  }
}

Matrix project(const Matrix& basis, const Tile& responses, const Indices& rows,
               const Indices& voxels) {
  Matrix projected(basis.cols(), voxels.size());
  Matrix gathered;
  for (const Range part : split_by_length({0, std::ssize(voxels)}, 256)) {
    gathered.resize(part.size(), std::ssize(rows));
    for (Index i = 0; i < gathered.cols(); ++i) {
      const float* const row = responses.row(rows[i]).data();
      for (Index j = 0; j < part.size(); ++j) gathered(j, i) = row[voxels[part.begin + j]];
    }
    projected.middleCols(part.begin, part.size()).noalias() =
        basis.transpose() * gathered.transpose();
  }
  return projected;
}

}  // namespace gyrus::fit
