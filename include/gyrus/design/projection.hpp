#pragma once

#include <cstdint>

#include "gyrus/core/matrix.hpp"

namespace gyrus::design {

/// A very sparse random projection (Li, Hastie and Church, 2006): one weight in sqrt(inputs) is not
/// zero, and squared distances are kept on average. An input's weights depend on the seed, the
/// sizes and its own number, so the inputs can be streamed.
class SparseProjection {
 public:
  SparseProjection(std::uint64_t seed, Index inputs, Index outputs);

  /// `values` is samples x these inputs, and `out` samples x outputs.
  void add(Range inputs, const MatrixRef& values, Matrix& out) const;

 private:
  std::uint64_t seed_;
  Index outputs_;
  double density_;
};

/// The outputs that keep the squared distances of this many samples within 10%, by the
/// Johnson-Lindenstrauss lemma.
Index lemma_dimensions(Index samples);

}  // namespace gyrus::design
