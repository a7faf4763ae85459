#include "gyrus/stats/group_model.hpp"

#include <fmt/core.h>

#include "gyrus/core/linalg.hpp"

namespace gyrus::stats {
namespace {

/// Of a squared length.
constexpr double negligible = 1e-10;

/// Appends the part of `column` that is new, if any, and returns its length.
double extend(Matrix& basis, Vector column) {
  const double whole = column.squaredNorm();
  // The second pass removes what the first one's rounding left.
  for (int pass = 0; pass < 2; ++pass) column -= basis * (basis.transpose() * column);
  if (column.squaredNorm() <= negligible * whole) return 0;
  basis.conservativeResize(Eigen::NoChange, basis.cols() + 1);
  basis.rightCols<1>() = column.normalized();
  return column.norm();
}

/// Fills `fit` up to its `family_basis`, or says why not.
std::string project(const GroupModel& model, const Vector& present, GroupFit& fit) {
  fit.basis.resize(model.subjects(), 0);
  for (const auto& column : model.nuisance.colwise())
    extend(fit.basis, column.cwiseProduct(present));
  fit.length = extend(fit.basis, model.tested.cwiseProduct(present));
  if (present.sum() <= static_cast<double>(fit.basis.cols())) {
    return fmt::format("it needs more subjects than its {} for a model of {} columns",
                       present.sum(), fit.basis.cols());
  }
  if (fit.length == 0) return "what it tests is constant, or the nuisance and blocks explain it";

  const Array left = 1 - fit.basis.rowwise().squaredNorm().array();
  if ((left < negligible && fit.own().array().square() > negligible).any())
    return "one subject alone decides the estimate, as in a group of one";
  fit.say = fit.own().array() / left.max(negligible).sqrt();
  fit.family_basis = Matrix::Zero(model.family_count(), fit.basis.cols());
  Array family_say = Array::Zero(model.family_count());
  for (Index subject = 0; subject < model.subjects(); ++subject) {
    fit.family_basis.row(model.families[subject]) += fit.say[subject] * fit.basis.row(subject);
    family_say[model.families[subject]] += std::pow(fit.say[subject], 2);
  }
  return (family_say > negligible).count() < 2 ? "it rests on a single family" : "";
}

Array count_by_level(const GroupModel& model, const Vector& present) {
  Array counts = Array::Zero(std::ranges::max(model.levels) + 1);
  for (Index subject = 0; subject < model.subjects(); ++subject)
    counts[model.levels[subject]] += present[subject];
  return counts;
}

}  // namespace

GroupModel GroupModel::of_mean(Index subjects) {
  return {Vector::Ones(subjects), Matrix(subjects, 0), Indices(subjects), indices_in({0, subjects}),
          Indices(subjects)};
}

std::string GroupModel::fault() const {
  if (subjects() < 2) return fmt::format("it needs two subjects or more, and has {}", subjects());
  GroupFit fit;
  return project(*this, Vector::Ones(subjects()), fit);
}

std::optional<GroupFit> GroupFit::of(const GroupModel& model, const Vector& present) {
  GroupFit fit;
  const Array counts = count_by_level(model, present);
  const Array needed = model.coverage * count_by_level(model, Vector::Ones(model.subjects()));
  if ((counts < needed - 1e-9).any() || !project(model, present, fit).empty()) return std::nullopt;
  if (counts.size() > 1) fit.caution += 1 / counts.square().minCoeff();
  fit.family_gram = gram(fit.family_basis);
  fit.wary_fit.resize(0, model.subjects());
  if (fit.nuisance().cols() == 0) return fit;
  // Flips are needed where the subjects with the most say are the noisiest. An even fit would then
  // spread their noise over the others' residuals, and the draws would be too tame.
  const Array say = fit.say.array().square();
  const Vector trust = 1 / (say + 0.25 * say.sum() / present.sum());
  const Matrix weighted = fit.nuisance().transpose() * trust.asDiagonal();
  const Matrix factor = cholesky(weighted * fit.nuisance());
  fit.wary_fit =
      factor.transpose().triangularView<Eigen::Upper>().solve(solve_lower(factor, weighted));
  return fit;
}

}  // namespace gyrus::stats
