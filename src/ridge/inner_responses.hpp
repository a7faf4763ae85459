#pragma once

#include <vector>

#include "path.hpp"

// A strip of responses, made ready for the paths of each inner split in turn.
namespace gyrus::ridge {

/// The split's training rows; and its held-out rows, followed by the training mean.
class ResponseRows {
 public:
  ResponseRows(compute::Device& device, const design::NestedSplit& split);

  Responses of_split(compute::Block strip, Index inner);

 private:
  compute::Device& device_;
  const design::NestedSplit& split_;
  std::vector<compute::Buffer> averages_;
  compute::Buffer fit_, held_out_;
};

/// X'y over the split's training rows and its held-out rows, both centred on the former.
/// Each stretch of samples is multiplied once, and serves all the inner splits.
class ResponseSums {
 public:
  ResponseSums(compute::Device& device, const Fold& fold, const Indices& columns,
               const std::vector<TrainingSet>& inner);

  void load(compute::Block strip);
  Responses of_split(Index inner);
  [[nodiscard]] double multiply_adds() const;

 private:
  struct Combination {
    compute::Buffer membership;  ///< (training, held out) x stretches
    compute::Buffer centre_fit;
    compute::Buffer centre_held_out;
  };

  compute::Device& device_;
  Index height_;  ///< the columns, and a last row for the sum of y
  std::vector<Range> stretches_;
  compute::Buffer features_;  ///< height x samples
  std::vector<Combination> combinations_;
  compute::Buffer by_stretch_, by_split_;
};

}  // namespace gyrus::ridge
