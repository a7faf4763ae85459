#include "gyrus/fit/ridge_system.hpp"

#include "gyrus/core/linalg.hpp"

namespace gyrus::fit {

RidgeSystem::RidgeSystem(const ridge::Spectrum& spectrum, double core_penalty,
                         const Vector& variances)
    : spectrum_(spectrum),
      kept_(spectrum.kept(core_penalty)),
      active_((variances.array() > 0).cast<double>()) {
  if (spectrum.border() == 0) return;
  // A smaller penalty is lost in the rounding of B'B, which may be singular.
  const Vector least = 1e-14 * spectrum.border_gram.diagonal();
  border_penalties_ = (variances.array() > 0).select(variances.cwiseInverse().cwiseMax(least), 1);
  Matrix schur = spectrum.border_gram - gram(kept_.cwiseSqrt().asDiagonal() * spectrum.coupling);
  schur = active_.asDiagonal() * schur * active_.asDiagonal();
  schur.diagonal() += border_penalties_;
  schur_.compute(schur);
}

double RidgeSystem::operator()(Index row, Index column) const {
  const Index low = std::min(row, column);
  const Index high = std::max(row, column) - rank();
  if (high < 0) return row == column ? 1 / kept_[row] : 0;
  if (low < rank()) return active_[high] * spectrum_.coupling(low, high);
  return active_[high] * active_[low - rank()] * spectrum_.border_gram(low - rank(), high) +
         (row == column ? border_penalties_[high] : 0);
}

void RidgeSystem::apply_inverse(const MatrixRef& right_hand_sides,
                                Eigen::Ref<Matrix> solutions) const {
  auto core = solutions.topRows(rank());
  core = kept_.asDiagonal() * right_hand_sides.topRows(rank());
  if (spectrum_.border() == 0) return;
  auto border = solutions.bottomRows(spectrum_.border());
  border = right_hand_sides.bottomRows(spectrum_.border());
  border.noalias() -= spectrum_.coupling.transpose() * core;
  border = active_.asDiagonal() * border;
  schur_.solveInPlace(border);
  core = right_hand_sides.topRows(rank());
  core.noalias() -= spectrum_.coupling * border;
  core = kept_.asDiagonal() * core;
}

}  // namespace gyrus::fit
