#pragma once

#include "encoding_study.hpp"

// The search and the final fits of each outer fold.
namespace gyrus::analysis::encoding {

std::vector<engine::Stage> fit_stages(const SharedStudy& study);

/// The held-out rows of one fold, grouped by the null's blocks where a test needs their errors.
class FoldParts {
 public:
  FoldParts(const Study& study, const Cohort& cohort, Index fold);

  [[nodiscard]] fit::Measures rows(Index model) const;

  fit::Extras extras;
  Indices blocks;  ///< of each of the extras' parts

 private:
  const ridge::Problem& problem_;
  Index fold_;
};

/// Per model and voxel, the best setting over all batches.
std::vector<fit::Settings> read_settings(const Study& study, engine::Records& records,
                                         Index subject, Index fold, Range tile);

/// Measures x voxels, gathered from the batches; NaN for a voxel that is not analysed.
Matrix read_measures(const Cohort& cohort, engine::Records& records, engine::Address at,
                     Index model, const fit::Measures& rows);

struct FoldRecord {
  std::vector<double> alphas;
  Vector band_scales;
  fit::SolverWork work;
};

FoldRecord read_fold_record(const Cohort& cohort, engine::Records& records, engine::Address at);

}  // namespace gyrus::analysis::encoding
