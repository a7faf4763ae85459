#include "gyrus/stats/group_test.hpp"

#include <map>

#include "group_voxels.hpp"
#include "gyrus/stats/sum_statistic.hpp"
#include "robust_t.hpp"

namespace gyrus::stats {
namespace {

/// Subjects with equal rows share a label, so that no two labellings give the same model.
Indices label_rows(const GroupModel& model) {
  std::map<std::vector<double>, Index> first_with;
  Indices labels;
  for (Index subject = 0; subject < model.subjects(); ++subject) {
    const auto nuisance = model.nuisance.row(subject);
    std::vector<double> row(nuisance.begin(), nuisance.end());
    row.push_back(model.tested[subject]);
    labels.push_back(first_with.try_emplace(std::move(row), subject).first->second);
  }
  return labels;
}

/// A sum with its own draws.
struct FlippedSum {
  FlippedSum(compute::Device& device, const SignFlips& flips, const Tile& terms)
      : signs(device, flips,
              {.ranges = split_by_length({0, terms.rows()}, 1),
               .touches_next = std::vector<bool>(terms.rows())}),
        sum(device, terms, signs) {}

  SignOperators signs;
  SumStatistic sum;
};

}  // namespace

GroupTest::GroupTest(GroupModel model, bool two_sided, std::uint64_t seed, Index wanted)
    : model_(std::move(model)),
      whole_(GroupFit::of(model_, Vector::Ones(model_.subjects())).value()),
      two_sided_(two_sided),
      // A list of all flips keeps the first sign, as mirror images tie in a two-sided test.
      flipped_(model_.family_count() + (two_sided ? 0 : 1)),
      flips_(seed, flipped_, wanted) {
  if (model_.tests_mean()) return;
  shuffles_.emplace(seed, label_rows(model_), model_.blocks, wanted).enumerate_if_few();
}

Index GroupTest::count(Draws kind) const {
  if (kind == Draws::flips) return flips_.count();
  return shuffles_ ? shuffles_->count() : 0;
}

bool GroupTest::exhaustive(Draws kind) const {
  return kind == Draws::flips ? flips_.exhaustive() : shuffles_ && shuffles_->exhaustive();
}

double GroupTest::least_p() const {
  const Index fewest = std::min(flips_.count(), shuffles_ ? shuffles_->count() : flips_.count());
  return 1 / static_cast<double>(1 + fewest);
}

Scale GroupTest::scale() const {
  const Index freedom =
      std::min(model_.family_count() - 1, model_.subjects() - whole_.basis.cols());
  return {.kind = is_sum() ? Scale::Kind::sum : Scale::Kind::t,
          .freedom = static_cast<double>(freedom),
          .two_sided = two_sided_};
}

Index GroupTest::products() const {
  return is_sum() ? 1 : 1 + 2 * whole_.basis.cols();
}

GroupEstimate GroupTest::estimate(const Tile& maps) const {
  const Eigen::ArrayXf missing = Eigen::ArrayXf::Constant(maps.cols(), NAN);
  GroupEstimate result{missing, missing, maps.array().isFinite().cast<float>().colwise().sum()};
  for_each_voxel(model_, whole_, maps, [&](const GroupVoxel& voxel) {
    result.effect[voxel.number] = static_cast<float>(voxel.effect);
    result.t[voxel.number] = static_cast<float>(voxel.t);
  });
  return result;
}

std::shared_ptr<Statistic> GroupTest::statistic(compute::Device& device, Draws kind,
                                                const Tile& maps) const {
  if (kind == Draws::permutations)
    return permuted_t(device, model_, whole_, shuffles_.value(), maps);
  if (!is_sum()) return flipped_t(device, model_, whole_, flips_, maps);
  Tile terms = Tile::Zero(flipped_, maps.cols());
  const Index first = two_sided_ ? 0 : 1;
  for_each_voxel(model_, whole_, maps, [&](const GroupVoxel& voxel) {
    for (Index subject = 0; subject < maps.rows(); ++subject) {
      terms(first + model_.families[subject], voxel.number) +=
          compute::to_float(voxel.residuals[subject]);
    }
  });
  const auto flipped = std::make_shared<FlippedSum>(device, flips_, terms);
  return {flipped, &flipped->sum};
}

PValues GroupTest::test(const Tile& figures) const {
  if (count(Draws::flips) == 0) {
    const Array missing = Array::Constant(figures.cols(), NAN);
    return {missing, missing};
  }
  const auto device = compute::make_cpu_device();
  const auto p_of = [&](Draws kind) {
    return p_values(tally_draws(*device, *statistic(*device, kind, figures), {0, count(kind)},
                                figures.cols(), two_sided_));
  };
  return shuffles_ ? both_hold(p_of(Draws::flips), p_of(Draws::permutations)) : p_of(Draws::flips);
}

}  // namespace gyrus::stats
