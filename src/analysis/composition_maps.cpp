#include "composition_comparisons.hpp"
#include "composition_parts.hpp"
#include "mapping_job.hpp"
#include "mapping_results.hpp"
#include "publications.hpp"

namespace gyrus::analysis::composition {
namespace {

mapping::Design design_of(const config::Settings& settings, const PhraseSet& set,
                          const Model& model) {
  const Indices phrases = set.phrase_of_trials();
  // Apart, as GCC 12 destroys a braced member twice if a later one throws.
  std::vector<design::NestedSplit> folds = phrase_folds(settings, set);
  mapping::Design design{
      .features = {model.features.values(phrases, Eigen::all), model.features.bands},
      .column_labels = model.column_labels,
      .folds = std::move(folds),
      .sampling = {{{0, std::ssize(phrases)}}, {}, stats::trial_blocks(phrases)}};
  for (const auto& [path, columns] : model.uniques) design.lacking.push_back(columns);
  for (Index item = 0; item < set.fitted_items(); ++item)
    design.items.push_back(indices_in(set.items[item].trials));
  return design;
}

/// The subjects as the ridge stages find them: with patterns for samples.
std::vector<Subject> pattern_subjects(const TrialStudy& trials) {
  std::vector<Subject> subjects = trials.subjects;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    subjects[i].runs = {{0, std::ssize(trials.recipes[i].windows)}};
    subjects[i].cleaner = nullptr;  // it is of volumes
  }
  return subjects;
}

/// Each model is a study of its own, so that its maps do not depend on which others are fitted.
mapping::SharedStudy map_model(const Study& study, const std::shared_ptr<compute::Device>& device,
                               const std::function<const Model&(const Cohort&)>& model_of) {
  const Model& first = model_of(study.cohorts.front());
  mapping::Outline outline{.tag = first.name,
                           .maps = {"models/" + first.name},
                           .bands = first.bands,
                           .alternatives = !first.grid.empty(),
                           .cohorts = study.cohort_numbers};
  for (const auto& [path, columns] : first.uniques) outline.maps.push_back(path);
  return std::make_shared<const mapping::Study>(
      study.settings, device, pattern_subjects(study.trials), outline, [&](Index subject) {
        const Cohort& cohort = study.cohort_of(subject);
        return design_of(study.settings, cohort.set, model_of(cohort));
      });
}

}  // namespace

void add_maps(engine::Job& job, const SharedStudy& study,
              const std::shared_ptr<compute::Device>& device) {
  std::vector<mapping::SharedStudy> mapped;
  mapped.reserve(study->cohorts.front().models.size() + 1);
  for (std::size_t i = 0; i < study->cohorts.front().models.size(); ++i) {
    mapped.push_back(map_model(
        *study, device, [&](const Cohort& cohort) -> const Model& { return cohort.models[i]; }));
  }
  if (study->cohorts.front().product) {
    mapped.push_back(map_model(*study, device, [](const Cohort& cohort) -> const Model& {
      return cohort.product.value();
    }));
  }
  mapping::add_studies(job, mapped);
  if (mapped.front()->calibrates()) return;
  for (const mapping::SharedStudy& each : mapped)
    append(job.publication, mapping::publication(each));
  add_comparisons(job, study, mapped);
  append(job.publication, publish_choices(study, mapped));
}

}  // namespace gyrus::analysis::composition
