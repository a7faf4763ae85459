#pragma once

#include "gyrus/ridge/plan.hpp"

namespace gyrus::ridge {

/// The sizes of a typical fold.
struct FoldSizes {
  explicit FoldSizes(const Problem& problem);

  double training;
  double test;
  double inner_folds;
  double inner_training;
  double alphas;
};

Cost search_cost(const Family& family, const FoldSizes& sizes);
/// `share` is the part of a model's voxels that one candidate may expect.
Cost fit_cost(const Family& family, const FoldSizes& sizes, double share);

/// What a fold holds beside its batches' operators.
double fold_bytes(const Problem& problem, const Plan& plan);

Cost& operator+=(Cost& sum, const Cost& term);

}  // namespace gyrus::ridge
