#pragma once

#include "mapping_study.hpp"

// The final fits, summed over the folds.
namespace gyrus::analysis::mapping {

engine::Stage score_stage(const SharedStudy& study);

/// The rows of a subject's scores: each map's r2, the full model's r, and each band's share.
struct ScoreRows {
  explicit ScoreRows(const Study& study)
      : r(study.maps()), shares{r + 1, r + 1 + std::ssize(study.outline.bands)} {}

  Index r;
  Range shares;
};

/// `of_subject(subject)`, or for the group its mean over the subjects that have each voxel.
Eigen::ArrayXf own_or_mean(const Study& study, Index subject,
                           const std::function<Eigen::ArrayXf(Index)>& of_subject);

/// Likewise for rows x the voxels of one tile, over the subjects of the group's test.
Tile own_or_mean(const Study& study, Index subject, Index rows, Range tile,
                 const std::function<Tile(Index subject, Range own_tile)>& of_subject);

/// One row of a subject's scores.
Eigen::ArrayXf read_scores(const Study& study, engine::Records& records, Index subject, Index row,
                           Range tile);

/// One row of the scores, over all of a subject's voxels, or the group's mean of that.
Eigen::ArrayXf read_scores(const Study& study, engine::Records& records, Index subject, Index row);

/// Error groups x voxels, as shares of a voxel's total error, and zero for one that is not
/// analysed: how much the full model lowers the held-out error below that of the map's reduced
/// model, or for map 0 that of the training mean. The group's is the subjects' sum.
Tile read_gains(const Study& study, engine::Records& records, Index subject, Index map, Range tile);

/// Likewise, the error of the training mean.
Tile read_totals(const Study& study, engine::Records& records, Index subject, Range tile);

/// What was chosen and fitted for one tile. Columns are voxels.
struct Details {
  using Integers = Eigen::Matrix<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  std::vector<Tile> alphas;          ///< per model; rows are outer folds
  std::vector<Integers> candidates;  ///< likewise; -1 where a voxel is not analysed
  Tile band_weights;                 ///< (folds x candidates) x bands, the same for every tile
  Tile weights;                      ///< the mean over the folds; alternatives share rows
  Tile predictions;
  fit::SolverWork work;
};

Details read_details(const Study& study, engine::Records& records, Index subject, Range tile);

}  // namespace gyrus::analysis::mapping
