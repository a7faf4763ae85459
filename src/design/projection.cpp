#include "gyrus/design/projection.hpp"

#include <cmath>

#include "gyrus/core/random.hpp"

namespace gyrus::design {

SparseProjection::SparseProjection(std::uint64_t seed, Index inputs, Index outputs)
    : seed_(seed), outputs_(outputs), density_(1 / std::sqrt(static_cast<double>(inputs))) {}

void SparseProjection::add(Range inputs, const MatrixRef& values, Matrix& out) const {
  const double weight = 1 / std::sqrt(density_ * static_cast<double>(outputs_));
  const double log_of_zero_share = std::log1p(-density_);
  for (Index input = inputs.begin; input < inputs.end; ++input) {
    RandomStream random(seed_, "projection", input);
    // The runs of zeros between an input's weights have geometric lengths.
    const auto zeros = [&] {
      return static_cast<Index>(std::log(random.uniform()) / log_of_zero_share);
    };
    for (Index output = zeros(); output < outputs_; output += 1 + zeros())
      out.col(output) +=
          (random.bits() % 2 == 0 ? weight : -weight) * values.col(input - inputs.begin);
  }
}

Index lemma_dimensions(Index samples) {
  constexpr double error = 0.1;
  return static_cast<Index>(4 * std::log(static_cast<double>(samples)) /
                            (error * error / 2 - error * error * error / 3));
}

}  // namespace gyrus::design
