#include "gyrus/rsa/compare.hpp"

#include "common_pairs.hpp"
#include "ranks.hpp"

namespace gyrus::rsa {
namespace {

Eigen::ArrayXf centred_values(const Rdm& values, bool complete) {
  if (complete) return (values.cast<double>() - values.cast<double>().mean()).cast<float>();
  const auto missing = values.isNaN();
  const double mean =
      missing.select(0, values).cast<double>().sum() / static_cast<double>((!missing).count());
  return missing.select(0, (values.cast<double>() - mean).cast<float>());
}

}  // namespace

Scored::Scored(Rdm rdm, Measure how)
    : values(std::move(rdm)), measure(how), complete(!std::isnan(dot(values, values))) {
  if (values.size() == 0) return;
  unit = measure == Measure::pearson ? centred_values(values, complete)
                                     : centred_ranks(values, complete);
  const double length = std::sqrt(dot(unit, unit));
  varies = length > 1e-36;
  unit *= varies ? static_cast<float>(1 / length) : 0;
}

std::vector<Scored> on_common_pairs(const std::vector<const Scored*>& matrices) {
  Indices pairs = indices_in({0, matrices.front()->values.size()});
  for (const Scored* matrix : matrices)
    std::erase_if(pairs, [&](Index pair) { return std::isnan(matrix->values[pair]); });
  std::vector<Scored> common;
  common.reserve(matrices.size());
  for (const Scored* matrix : matrices) common.emplace_back(matrix->values(pairs), matrix->measure);
  return common;
}

double compare(const Scored& first, const Scored& second) {
  if (!first.varies || !second.varies) return NAN;
  if (!first.complete || !second.complete) {
    const std::vector<Scored> common = on_common_pairs({&first, &second});
    return compare(common[0], common[1]);
  }
  if (first.measure == Measure::tau_a) return kendall_tau_a(first.values, second.values);
  return std::clamp(dot(first.unit, second.unit), -1.0, 1.0);
}

Eigen::ArrayXf item_terms(const Scored& first, const Scored& second) {
  const auto r = static_cast<float>(dot(first.unit, second.unit));
  const Eigen::ArrayXf influence =
      item_sums(first.unit * second.unit - r / 2 * (first.unit.square() + second.unit.square()));
  return influence + r / static_cast<float>(influence.size());
}

Ceilings noise_ceilings(std::span<const Scored> subjects) {
  const Array none = Array::Constant(std::ssize(subjects), NAN);
  Ceilings ceilings{none, none};
  if (std::ranges::count(subjects, true, &Scored::varies) < 2) return ceilings;
  const auto pooled_part = [](const Scored& subject) -> Rdm {
    // Ranks are pooled as they are, so that their means tie exactly.
    const Rdm scores = subject.measure == Measure::pearson
                           ? subject.unit
                           : centred_ranks(subject.values, subject.complete);
    return subject.values.isNaN().select(NAN, scores);
  };
  MeanRdm all;
  for (const Scored& subject : subjects) {
    if (subject.varies) all.add(pooled_part(subject));
  }
  const Scored pooled(all.mean(), subjects.front().measure);
  for (Index i = 0; i < none.size(); ++i) {
    if (!subjects[i].varies) continue;
    MeanRdm others = all;
    others.add(pooled_part(subjects[i]), -1);
    ceilings.lower[i] = compare(subjects[i], {others.mean(), pooled.measure});
    ceilings.upper[i] = compare(subjects[i], pooled);
  }
  return ceilings;
}

}  // namespace gyrus::rsa
