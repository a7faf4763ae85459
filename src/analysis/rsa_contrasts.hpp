#pragma once

#include "rsa_scores.hpp"

// Tests on the models' best layers. All models meet the same noise in the same measurements, so a
// difference must hold over the models and over the items: p is the larger of two.
namespace gyrus::analysis::similarity {

/// Each model's best layer in each region of one subject.
struct BestLayers {
  BestLayers(const Study& study, engine::Records& records, Method method, Index subject);

  /// Models x regions; NaN where there is none. `score` is on the test items.
  Matrix depth, score;
  /// Per region, test items x models: their parts in that score.
  std::vector<Eigen::MatrixXf> terms;
  DepthTerms by_depth;
};

/// Of two regions' depths, or of two groups' scores in a region.
struct Contrast {
  Index first, second;  ///< regions, or groups
  Index region = -1;
  Index first_count = 0, second_count = 0;  ///< of models
  double first_mean = NAN, second_mean = NAN;
  double p_items = NAN;  ///< for these models alone
  double p = NAN, p_fwer = NAN;
};

/// Every pair of regions, corrected over them.
std::vector<Contrast> contrast_depths(const config::Settings& settings, const BestLayers& best);

/// Every pair of these groups of models in every region, corrected over both.
std::vector<Contrast> contrast_groups(const config::Settings& settings, const BestLayers& best,
                                      const std::vector<Indices>& groups);

}  // namespace gyrus::analysis::similarity
