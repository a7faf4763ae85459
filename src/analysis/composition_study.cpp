#include "composition_study.hpp"

#include "gyrus/core/error.hpp"
#include "sampling.hpp"

namespace gyrus::analysis::composition {

Study::Study(config::Settings checked, const compute::Device& device)
    : settings(std::move(checked)),
      trials(settings, device.grain().tile_bytes),
      levels(find_levels(settings, trials.trials.front())) {
  std::vector<PhraseSet> sets;
  for (Index subject = 0; subject < subjects(); ++subject) {
    sets.push_back(
        sort_by_phrase(settings, levels, trials.trials[subject], trials.recipes[subject]));
    if (wanted().stable_voxels.value_or(0) == 0 || sets.back().repeats() > 1) continue;
    const Item& single = *std::ranges::find(sets.back().items, 1,
                                            [](const Item& item) { return item.trials.size(); });
    refuse("{}: composition.stable_voxels needs repeats, but '{}' is shown once",
           trials.trials[subject].table.file.string(), sets.back().phrases[single.phrase].name());
  }
  cohort_numbers = number_distinct(sets);
  const Vocabulary vocabulary(settings, sets);
  for (Index subject = 0; subject < subjects(); ++subject) {
    if (cohort_numbers[subject] < std::ssize(cohorts)) continue;
    const PhraseSet& set = sets[subject];
    cohorts.push_back({set, vocabulary.models(set), vocabulary.product_model(set)});
  }
}

Range Study::strand_of(Index subject, Index unit) const {
  const Range strands = trials.subjects[subject].strands;
  return Range{0, 1}.shifted(strands.begin + unit % strands.size());
}

double Study::pattern_values(Index subject) const {
  return static_cast<double>(trials.trials[subject].count() * trials.subjects[subject].voxels);
}

Index Study::stable_voxels(Index subject, Index usual) const {
  const Index count = wanted().stable_voxels.value_or(usual);
  return cohort_of(subject).set.repeats() > 1 && count < trials.subjects[subject].voxels ? count
                                                                                         : 0;
}

ItemPatterns::ItemPatterns(const Study& study, engine::Records& records, Index subject, Index slice)
    : set_(study.cohort_of(subject).set),
      trials_(study.trials.read_all(records, subject, slice).values) {
  if (trials_.cols() < 2)
    refuse("subject {} has fewer than two voxels that are finite and vary",
           study.trials.subjects[subject].id);
  Tile means = Tile::Zero(std::ssize(set_.items), trials_.cols());
  for (Index item = 0; item < means.rows(); ++item) {
    const Range repeats = set_.items[item].trials;
    for (const Index trial : indices_in(repeats)) means.row(item) += trials_.row(trial);
    means.row(item) /= static_cast<float>(repeats.size());
  }
  means_ = means;
}

Matrix ItemPatterns::means(const Indices& voxels) const {
  return means_(Eigen::all, voxels).cast<double>();
}

design::Stability ItemPatterns::stability() const {
  return {trials_,
          design::Repeats::NullaryExpr(set_.repeats(), means_.rows(), [&](Index k, Index item) {
            return set_.items[item].trials.begin + k;
          })};
}

Indices ItemPatterns::most_stable(Index count) const {
  return count == 0 ? indices_in({0, voxels()}) : design::most_stable(stability().without(), count);
}

double ItemPatterns::bytes(const Study& study) {
  double most = 0;
  for (Index subject = 0; subject < study.subjects(); ++subject) {
    const PhraseSet& set = study.cohort_of(subject).set;
    // The stability's sums, and the means, of which a figure may make copies in double precision.
    const Index more_rows = set.repeats() * (set.repeats() + 3) / 2 + 8 * std::ssize(set.items);
    most = std::max(most,
                    4 * (study.pattern_values(subject) +
                         static_cast<double>(more_rows * study.trials.subjects[subject].voxels)));
  }
  return most;
}

}  // namespace gyrus::analysis::composition
