#include "gyrus/fit/ridge_system.hpp"

#include "gyrus/core/linalg.hpp"

namespace gyrus::fit {

RidgeSystem::RidgeSystem(const ridge::Spectrum& spectrum, double core_penalty,
                         const Vector& variances)
    : spectrum_(spectrum),
      kept_(spectrum.kept(core_penalty)),
      left_(core_penalty / (spectrum.eigenvalues.array() + core_penalty)),
      active_((variances.array() > 0).cast<double>()) {
  if (spectrum.border() == 0) return;
  // A core wider than the samples spans the border. At a small penalty, what is then left of the
  // border lies below the rounding of B'B, so it is summed from the axes alone.
  Matrix schur = spectrum.beyond_core;
  for (Index i = 0; i < spectrum.border(); ++i) {
    if (schur(i, i) < 1e-12 * spectrum.border_gram(i, i)) spanned_.push_back(i);
  }
  schur(spanned_, Eigen::all).setZero();
  schur(Eigen::all, spanned_).setZero();
  schur += gram(left_.cwiseSqrt().asDiagonal() * spectrum.coupling);
  // A smaller penalty is lost in the rounding of a complement that may be singular.
  const Vector least = 1e-14 * schur.diagonal();
  border_penalties_ = (variances.array() > 0).select(variances.cwiseInverse().cwiseMax(least), 1);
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

double RidgeSystem::relative_residual(const MatrixRef& right_hand_sides,
                                      const MatrixRef& solutions) const {
  const Index width = spectrum_.border();
  const Matrix edge = Matrix::NullaryExpr(
      size(), width, [&](Index row, Index column) { return (*this)(row, rank() + column); });
  Matrix residual = right_hand_sides - edge * solutions.bottomRows(width);
  residual.topRows(rank()) -= kept_.cwiseInverse().asDiagonal() * solutions.topRows(rank());
  residual.bottomRows(width) -= edge.topRows(rank()).transpose() * solutions.topRows(rank());
  const Vector scale =
      Vector::NullaryExpr(size(), [&](Index i) { return 1 / std::sqrt((*this)(i, i)); });
  const auto lengths = [&](const MatrixRef& x) {
    return Array((scale.asDiagonal() * x).colwise().norm().transpose());
  };
  return (lengths(residual) / lengths(right_hand_sides).max(1e-300))
      .maxCoeff<Eigen::PropagateNaN>();
}

void RidgeSystem::apply_inverse(const MatrixRef& right_hand_sides,
                                Eigen::Ref<Matrix> solutions) const {
  auto core = solutions.topRows(rank());
  core = kept_.asDiagonal() * right_hand_sides.topRows(rank());
  if (spectrum_.border() == 0) return;
  auto border = solutions.bottomRows(spectrum_.border());
  border = right_hand_sides.bottomRows(spectrum_.border());
  border.noalias() -= spectrum_.coupling.transpose() * core;
  if (!spanned_.empty()) {
    const Matrix on_axes = left_.asDiagonal() * right_hand_sides.topRows(rank());
    border(spanned_, Eigen::all) =
        Matrix(spectrum_.coupling.transpose() * on_axes)(spanned_, Eigen::all);
  }
  border = active_.asDiagonal() * border;
  schur_.solveInPlace(border);
  core = right_hand_sides.topRows(rank());
  core.noalias() -= spectrum_.coupling * border;
  core = kept_.asDiagonal() * core;
}

}  // namespace gyrus::fit
