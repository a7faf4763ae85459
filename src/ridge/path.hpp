#pragma once

#include <vector>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/ridge/spectrum.hpp"

namespace gyrus::ridge {

class Border;
struct Nodes;

/// A strip of responses as one split's families meet it. Columns are voxels.
struct Responses {
  compute::Block fit;
  compute::Block held_out;
};

struct PathScratch {
  compute::Buffer state;
  compute::Buffer node_base, node_fit, node_held_out;
  compute::Buffer base, fit, held_out;
};

/// One family's validation losses on one inner split, as operators on a device.
class Path {
 public:
  Path(compute::Device& device, const TrainingSet& training, const Family& family,
       const std::vector<double>& alphas);

  /// Adds, for each setting, the mean squared error less that of the training mean. The row of a
  /// setting is its member's slot x alphas + its penalty's place.
  void add_losses(compute::Device& device, const Responses& responses, PathScratch& scratch,
                  compute::Block losses) const;

  /// Of matrix products and forms, per voxel.
  [[nodiscard]] double multiply_adds() const;

 private:
  struct Points;

  void make_projections(compute::Device& device, const Spectrum& spectrum, const Border& border,
                        bool uses_sums);
  void make_border_scores(compute::Device& device, const Spectrum& spectrum, const Border& border,
                          const Points& points, const Nodes& nodes, double weight);

  Index rank_;
  Index border_;
  Range inputs_;  ///< the summed columns in use; empty where samples are used
  compute::Buffer project_fit_, project_held_out_, minus_cauchy_;
  compute::Buffer to_base_, to_fit_, to_held_out_;  ///< the scores at the nodes
  compute::Buffer mix_, mix_fit_;                   ///< nodes to points; empty if they are the same
  compute::Buffer coefficients_;
  compute::Memory first_form_on_device_, rows_on_device_;
  std::vector<std::int32_t> first_form_;  ///< of each point, and one past the last
};

}  // namespace gyrus::ridge
