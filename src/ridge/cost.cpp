#include "cost.hpp"

#include <algorithm>
#include <set>

// The constants are measured ratios to the time of one multiply-add in a large product. They
// steer the grouping, the schedule and the time that `plan` expects, never a result's accuracy.
namespace gyrus::ridge {
namespace {

constexpr double typical_nodes = 28;
constexpr double double_precision = 4;

double decomposition_cost(double rank) {
  return 5e6 + 1e4 * rank * rank + 22 * rank * rank * rank;
}

double core_rank(const Family& family, double samples) {
  return std::min(static_cast<double>(family.core_columns.size()), samples);
}

}  // namespace

FoldSizes::FoldSizes(const Problem& problem)
    : training(static_cast<double>(problem.folds.front().outer.fit.size())),
      test(static_cast<double>(problem.folds.front().outer.held_out.size())),
      inner_folds(static_cast<double>(problem.folds.front().inner.size())),
      inner_training(training * (1 - 1 / std::max(inner_folds, 2.0))),
      alphas(static_cast<double>(problem.alpha_count())) {}

Cost search_cost(const Family& family, const FoldSizes& sizes) {
  std::set<double> scales;
  for (const Member& member : family.members) scales.insert(member.core_scale);
  const double points = static_cast<double>(scales.size()) * sizes.alphas;
  const double settings = static_cast<double>(family.members.size()) * sizes.alphas;
  const double nodes = std::min(points, typical_nodes);
  const double rank = core_rank(family, sizes.inner_training);
  const auto border = static_cast<double>(family.border.size());

  const double width = rank + border;
  const double projection = width * (family.uses_sums ? 2 * width : sizes.training);
  const double path = rank * rank + nodes * (3 * border + 2) * rank;
  const double mixing = points * nodes * (2 * border + 1);
  const double forms = settings * (1.5 * border * border + 8 * border + 12);
  const double form_setup = border == 0 ? 0 : 3e5 + border * border * (2000 + 40 * border);
  const double setup = decomposition_cost(rank) + settings * form_setup +
                       double_precision * border * rank * (points * border + nodes * sizes.test);
  return {.setup = sizes.inner_folds * setup,
          .per_voxel = sizes.inner_folds * (projection + path + mixing + forms + 30 * rank),
          .bytes = 4 * sizes.inner_folds * (projection + path + settings * 2 * border * border) +
                   4 * 256 * settings};
}

Cost fit_cost(const Family& family, const FoldSizes& sizes, double share) {
  const double rank = core_rank(family, sizes.training);
  const auto border = static_cast<double>(family.border.size());
  const double width = rank + border;
  const double fits = share * static_cast<double>(family.members.size());
  const double projection = width * (family.uses_sums ? width : sizes.training);
  const double per_fit = (width + 15) * sizes.test + 2 * rank * border + 5e4;
  return {.setup = decomposition_cost(rank),
          .per_voxel = double_precision * (std::min(fits, 1.0) * projection + fits * per_fit),
          .bytes = 8 * (projection + 3 * width * sizes.test +
                        static_cast<double>(family.members.size()) * sizes.alphas *
                            (rank + border * border)),
          .bytes_per_voxel = 8 * (3 * width + sizes.test)};
}

double fold_bytes(const Problem& problem, const Plan& plan) {
  const FoldSizes sizes(problem);
  const auto samples = static_cast<double>(problem.features.values.rows());
  std::set<Index> kernels;
  double working = 0;
  for (const Batch& batch : plan.batches) {
    const auto gram = static_cast<double>(batch.gram_columns.size());
    for (const Family& family : batch.families) {
      const double rank = core_rank(family, sizes.training);
      const double basis = rank * (family.uses_sums ? rank : sizes.training);
      working = std::max(working, sizes.inner_folds * gram * gram + 6 * basis);
      if (family.primal && (family.uses_sums || family.core.size() == 1)) continue;
      for (const WeightedAtom& part : family.core) kernels.insert(part.atom);
    }
  }
  constexpr double strips = 4 * 192 * 4;  // bytes per sample
  return 8 * (2 * static_cast<double>(problem.features.values.size()) + working +
              static_cast<double>(kernels.size()) * samples * samples) +
         strips * samples;
}

Cost& operator+=(Cost& sum, const Cost& term) {
  sum.setup += term.setup;
  sum.per_voxel += term.per_voxel;
  sum.bytes += term.bytes;
  sum.bytes_per_voxel = std::max(sum.bytes_per_voxel, term.bytes_per_voxel);
  return sum;
}

}  // namespace gyrus::ridge
