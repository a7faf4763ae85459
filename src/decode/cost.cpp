#include "gyrus/decode/cost.hpp"

#include <utility>

namespace gyrus::decode {
namespace {

Cost cost_of_fold(Kind kind, double classes, double train, double test, double voxels) {
  Cost cost{.setup = 1e5 + 300 * (train + test) * voxels,
            .per_draw = 1e4 + 100 * (train + classes * test),
            .bytes = 32 * (train + test) * voxels + 4 * classes * test};
  if (kind == Kind::naive_bayes) {
    cost.per_draw += (voxels + 32) * (5 * train + classes * (2 * test + 20));
  } else if (kind == Kind::correlation) {
    cost.setup += 4 * train * (train + test) * voxels;
    cost.per_draw += 20 * train * (test + 2 * train / classes);
    cost.bytes += 16 * train * (train + test);
  } else {
    const double axes = std::min(train, voxels);
    const double products = kind == Kind::svm ? 250 : 55;
    cost.setup += 4 * axes * (train + test) * voxels + 40 * axes * axes * axes;
    cost.per_draw += products * (classes + 2) * (train + 32) * (axes + 32);
    cost.bytes += (64 * axes + 48 * classes) * (train + test + 64);
  }
  return cost;
}

}  // namespace

Cost cost_of(const Task& task, const Method& method, Index voxels) {
  const bool selects = method.stable_voxels > 0 && method.stable_voxels < voxels;
  const auto all = static_cast<double>(voxels);
  const auto classes = static_cast<double>(task.classes());
  const auto trials = static_cast<double>(task.trials().size());
  Cost total{.setup = 50 * trials * all, .per_draw = 500 * trials};
  for (const design::Split& split : task.splits()) {
    const auto train = static_cast<double>(split.fit.size());
    Cost fold =
        cost_of_fold(method.kind, classes, train, static_cast<double>(split.held_out.size()),
                     selects ? static_cast<double>(method.stable_voxels) : all);
    if (selects) {
      const double repetitions = train / classes;
      fold.setup += (500 + 5 * train * (repetitions + 4)) * all;
      fold.bytes += 4 * (repetitions + 4) * (repetitions + 4) * all;
    }
    total.setup += fold.setup;
    total.per_draw += fold.per_draw;
    total.bytes = std::max(total.bytes, fold.bytes + 4 * trials * all);
  }
  if (selects || !task.draws_share_patterns()) total.per_draw += std::exchange(total.setup, 0);
  return total;
}

}  // namespace gyrus::decode
