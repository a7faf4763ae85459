#pragma once

#include <functional>

#include "gyrus/design/responses.hpp"
#include "gyrus/io/space.hpp"

namespace gyrus::analysis {

/// Replaces each voxel with the Gaussian-weighted mean of its finite neighbours in the space and,
/// in CIFTI, in its own structure. A value that is not finite stays so.
class Smoother {
 public:
  /// `width` is the full width at half maximum, in mm.
  Smoother(const io::Space& space, double width);

  struct Needs {
    double bytes = 0;
    double cost_per_sample = 0;  ///< in the units of Unit::cost
  };

  /// Refuses a space with no geometry, and a width that would take too much memory.
  static Needs needs(const io::Space& space, double width);

  void apply(design::RawResponses& samples);

 private:
  struct Part {
    Range voxels;
    std::function<Array(const Array&)> blur;
    Array total_weights;
  };

  std::vector<Part> parts_;
};

}  // namespace gyrus::analysis
