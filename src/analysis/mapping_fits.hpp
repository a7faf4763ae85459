#pragma once

#include "gyrus/ridge/search.hpp"
#include "mapping_study.hpp"

// The search and the final fits of each outer fold.
namespace gyrus::analysis::mapping {

std::vector<engine::Stage> fit_stages(const SharedStudy& study);

/// The held-out rows of one fold, in the cohort's error groups.
class FoldParts {
 public:
  FoldParts(const Study& study, const Cohort& cohort, Index fold);

  [[nodiscard]] fit::Measures rows(Index model) const;

  fit::Extras extras;
  Indices groups;  ///< of each of the extras' parts

 private:
  const ridge::Problem& problem_;
  Index fold_;
};

/// Improves each model's one choice by a batch's losses, summed over the voxels.
void keep_best(std::vector<ridge::Choice>& best, const ridge::Batch& batch, const Vector& losses);

/// Per model and voxel, the best setting over all batches.
std::vector<fit::Settings> read_settings(const Study& study, engine::Records& records,
                                         Index subject, Index fold, Range tile);

/// Measures x voxels, gathered from the batches; NaN for a voxel that is not analysed.
Matrix read_measures(const Study& study, engine::Records& records, engine::Address at, Index model,
                     const fit::Measures& rows);

struct FoldRecord {
  std::vector<double> alphas;
  Vector band_scales;
  fit::SolverWork work;
};

FoldRecord read_fold_record(const Study& study, engine::Records& records, engine::Address at);

}  // namespace gyrus::analysis::mapping
