#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/core/random.hpp"

namespace gyrus::test {

/// The device that $GYRUS_TEST_DEVICE names, so that one suite checks every back end.
inline compute::Device& device() {
  static compute::Device* const chosen = [] {
    const char* name = std::getenv("GYRUS_TEST_DEVICE");
    auto made = compute::make_device(name == nullptr ? "cpu" : name);
    made->require(0);
    return made.release();
  }();
  return *chosen;
}

/// Seeded inputs for property tests.
class Generator {
 public:
  explicit Generator(Index seed) : random_(seed, "test") {}

  /// From `low` to `high`, both included.
  Index integer(Index low, Index high) {
    return low + static_cast<Index>(random_.bits() % (high - low + 1));
  }
  double uniform() { return random_.uniform(); }

  /// Columns of AR(1) noise with unit variance.
  Matrix normal(Index rows, Index columns, double memory = 0) {
    Matrix values(rows, columns);
    for (Index i = 0; i < values.size(); ++i) {
      const double fresh = random_.normal();
      values(i) =
          i % rows == 0 ? fresh : memory * values(i - 1) + std::sqrt(1 - memory * memory) * fresh;
    }
    return values;
  }

 private:
  RandomStream random_;
};

inline compute::Buffer on_device(const Matrix& voxels, compute::Device& to = device()) {
  return compute::Buffer::of_floats(to, compute::padded(voxels.cast<float>()));
}

inline Matrix from_device(compute::Block block, compute::Device& from = device()) {
  return compute::download(from, block).cast<double>();
}

inline double distance(const Matrix& a, const Matrix& b) {
  return a.size() == 0 ? 0 : (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace gyrus::test
