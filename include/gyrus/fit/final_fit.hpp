#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gyrus/fit/solver.hpp"
#include "gyrus/ridge/spectrum.hpp"

namespace gyrus::fit {

/// What to measure beyond the scores.
struct Extras {
  std::vector<Indices> parts;  ///< groups of held-out rows (from 0) whose errors are summed apart
  bool weights = false;
  bool predictions = false;
  bool shares = true;  ///< weights need them
};

/// The rows of one model's measures. Only the full model, model 0, has the last four ranges.
struct Measures {
  Measures(const Extras& extras, Index model, Index bands, Index columns, Index held_out);

  static constexpr Index voxel = 0;
  static constexpr Index total = 1;      ///< sum of (y - training mean)^2
  static constexpr Index explained = 2;  ///< total less the sum of (y - prediction)^2
  static constexpr Index correlation = 3;
  Range part_errors;  ///< less the error of the training mean
  Range part_totals;  ///< that error
  Range shares;       ///< of `explained`, per band
  Range weights;
  Range predictions;

  [[nodiscard]] Index rows() const { return predictions.end; }
};

using Settings = std::vector<std::int32_t>;  ///< per voxel; negative: skip it

/// Fits an outer fold's training rows with each voxel's chosen setting, in double precision, and
/// scores the held-out rows. Making it is the design's share of the work.
class FinalFit {
 public:
  FinalFit(const ridge::Problem& problem, const ridge::Fold& fold, const ridge::Batch& batch,
           Extras extras);
  ~FinalFit();

  /// Per model: measures x the voxels whose setting lies in the batch.
  std::vector<Eigen::MatrixXf> fit(const Tile& responses, const std::vector<Settings>& chosen,
                                   Solver& solver);

 private:
  class FamilyFit;

  std::unique_ptr<compute::Device> host_ = compute::make_cpu_device();
  const ridge::Problem& problem_;
  const ridge::Fold& fold_;
  const ridge::Batch& batch_;
  Extras extras_;
  ridge::TrainingSet training_;
  Matrix summed_features_;
  std::vector<std::unique_ptr<FamilyFit>> families_;  ///< each made when a voxel first needs it
};

}  // namespace gyrus::fit
