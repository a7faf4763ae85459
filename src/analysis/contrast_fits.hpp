#pragma once

#include "contrast_study.hpp"
#include "map_tests.hpp"

// The stage that fits each tile, and the ways to read what it found.
namespace gyrus::analysis::contrast {

engine::Stage fit_stage(const SharedStudy& study);

/// Per voxel; NaN where the voxel, or the contrast, has none.
struct Estimate {
  Eigen::ArrayXf effect;
  Eigen::ArrayXf variance;

  [[nodiscard]] Eigen::ArrayXf t() const {
    return (variance > 0).select(effect / variance.sqrt(), NAN);
  }
};

/// Over the runs.
Estimate read_estimate(const Study& study, engine::Records& records, Index subject, Index contrast);

/// From one run alone. Only a study with localisers keeps these.
Estimate read_run_estimate(const Study& study, engine::Records& records, Index subject, Index run,
                           Index sum);

/// Turns a subject's responses into the terms of the contrasts that it can test.
class Tester {
 public:
  Tester(const Study& study, compute::Device& host, engine::Records& records, Index subject,
         const stats::RunModels& models);

  /// By contrast.
  [[nodiscard]] std::map<Index, Tile> operator()(compute::Device& host,
                                                 compute::Block responses) const;

 private:
  Indices tested_;
  std::optional<stats::ContrastTerms> terms_;
};

/// Each subject's own test of each contrast.
Null flip_null(const SharedStudy& study, const std::shared_ptr<compute::Device>& device);

}  // namespace gyrus::analysis::contrast
