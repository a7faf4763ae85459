#include "group_voxels.hpp"

#include <map>

namespace gyrus::stats {
namespace {

/// Of a voxel's sum of squares: below it, errors are the rounding of single precision.
constexpr double rounding = 1e-13;

/// By who has them, so that each such set of subjects is fitted once.
std::map<std::vector<bool>, Indices> sort_voxels(const Tile& maps) {
  std::map<std::vector<bool>, Indices> voxels;
  std::vector<bool> present(maps.rows(), true);
  Indices& complete = voxels[present];
  Eigen::RowVectorXf gaps = Eigen::RowVectorXf::Zero(maps.cols());
  for (const auto& map : maps.rowwise()) gaps += 0 * map;
  for (Index voxel = 0; voxel < maps.cols(); ++voxel) {
    if (gaps[voxel] == 0) {
      complete.push_back(voxel);
      continue;
    }
    for (Index subject = 0; subject < maps.rows(); ++subject)
      present[subject] = std::isfinite(maps(subject, voxel));
    voxels[present].push_back(voxel);
  }
  return voxels;
}

void visit_alike(const GroupModel& model, const GroupFit& fit, const Tile& maps,
                 const Indices& voxels, const std::function<void(const GroupVoxel&)>& visit) {
  Vector values(maps.rows());
  Vector errors(maps.rows());
  Vector scores(model.family_count());
  for (const Index voxel : voxels) {
    values = maps.col(voxel).unaryExpr([](float x) { return std::isfinite(x) ? x : 0.0; });
    const double squares = values.squaredNorm();
    for (Index axis = 0; axis < fit.nuisance().cols(); ++axis)
      values -= fit.basis.col(axis).dot(values) * fit.basis.col(axis);
    const double estimate = fit.own().dot(values);
    errors = values - estimate * fit.own();
    scores.setZero();
    for (Index subject = 0; subject < maps.rows(); ++subject)
      scores[model.families[subject]] += fit.say[subject] * errors[subject];
    if (scores.squaredNorm() * static_cast<double>(maps.rows()) <= rounding * squares) continue;
    values *= 1 / values.norm();
    visit({voxel, fit, values, estimate / fit.length, estimate / scores.norm()});
  }
}

}  // namespace

void for_each_voxel(const GroupModel& model, const GroupFit& whole, const Tile& maps,
                    const std::function<void(const GroupVoxel&)>& visit) {
  for (const auto& [who, voxels] : sort_voxels(maps)) {
    const Vector present =
        Vector::NullaryExpr(maps.rows(), [&has = who](Index i) { return has[i] ? 1.0 : 0.0; });
    if (present.all()) {
      visit_alike(model, whole, maps, voxels, visit);
    } else if (const auto fit = GroupFit::of(model, present)) {
      visit_alike(model, *fit, maps, voxels, visit);
    }
  }
}

}  // namespace gyrus::stats
