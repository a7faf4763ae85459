#pragma once

#include "gyrus/stats/null.hpp"
#include "rsa_study.hpp"

// The stage that compares each batch of layers with a block of regions, and how to read it.
namespace gyrus::analysis::similarity {

enum class Method { classical, partial, encoding };

/// Those that the study has.
std::vector<Method> methods_of(const Study& study);
std::string name_of(Method method);

/// Of one layer in one region of a subject. What does not apply is NaN.
struct Score {
  double value = NAN;
  double margin = NAN;    ///< of its interval
  double training = NAN;  ///< what the best layer is chosen by
  double test = NAN;      ///< the comparison on the test items
  double beside = NAN;    ///< classical: the accuracy on triplets; partial: the unique variance;
                          ///< encoding: the voxels' mean r
  double statistic = NAN, reached = NAN;  ///< as in a stats::Tally
};

engine::Stage compare_stage(const SharedStudy& study);

/// One subject's, or the group's, by one method. All are layers x regions, row by row.
struct Scores {
  Scores(const Study& study, engine::Records& records, Method method, Index subject);

  [[nodiscard]] const Score& at(Index layer, Index region) const {
    return all[layer * regions + region];
  }
  /// By the training items. -1 if the model has no score there.
  [[nodiscard]] Index best_layer(const Model& model, Index region) const;

  Index regions;
  std::vector<Score> all;
  Array p, p_fwer;

  static double bytes(const Study& study);
};

/// Test items x (the batch's layers x all regions): each item's part in the `test` scores.
Eigen::MatrixXf read_item_terms(const Study& study, engine::Records& records, Method method,
                                Index subject, const Batch& batch);

/// Items x regions, summed over the models: each item's part in a model's mean score, and in the
/// trend of its scores with depth. Trend over level is the depth at which the scores balance.
struct DepthTerms {
  DepthTerms(const Study& study, engine::Records& records, Method method, Index subject);

  bool held_out;  ///< they are of the test items alone
  Matrix level, trend;
};

/// The batch's layers x the region's voxels.
Tile read_voxel_scores(const Study& study, engine::Records& records, Index subject, Index region,
                       const Batch& batch);

inline constexpr Index draws_at_once = 256;

/// Gives draws x tests. Draw -1 is the observed.
using Draws = std::function<Tile(Range draws)>;

/// The null loop for each of `families` equal stretches of the tests. A draw that falls short of
/// the observed value by rounding alone counts as reaching it.
std::vector<stats::Tally> tally_families(Index families, Index count, const Draws& draws);

}  // namespace gyrus::analysis::similarity
