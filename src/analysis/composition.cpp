#include "composition.hpp"

#include <fmt/ranges.h>

#include "composition_parts.hpp"
#include "group_space.hpp"

namespace gyrus::analysis::composition {
namespace {

void describe(std::vector<std::string>& notes, const Study& study) {
  const Cohort& cohort = study.cohorts.front();
  const Index others = std::ssize(cohort.set.phrases) - cohort.set.fitted;
  notes.push_back(fmt::format(
      "Phrases: {}{}{}", cohort.set.fitted,
      study.levels.empty() ? "" : fmt::format(", by {}", fmt::join(study.levels, " and ")),
      others == 0
          ? ""
          : fmt::format("; {} single words are not fitted (composition.single_words)", others)));
  std::vector<std::string> models;
  models.reserve(cohort.models.size());
  for (const Model& model : cohort.models)
    models.push_back(fmt::format("{} ({})", model.name, model.column_labels.size()));
  notes.push_back(fmt::format("Models: {}", fmt::join(models, ", ")));
  if (study.cohorts.size() > 1 && study.settings.draws > 0)
    notes.emplace_back(
        "The group's figures get no p: the subjects' phrases or their repeats differ.");
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  const auto study = std::make_shared<const Study>(settings, *device);
  const config::Composition& wanted = study->wanted();
  const Indices alike = commonest(study->cohort_numbers);
  const bool tests_mean_response =
      (wanted.maps || settings.calibration_sets > 0) && settings.draws > 0 &&
      2 * std::ssize(alike) > study->subjects() && GroupSpace(study->trials.subjects).exists();
  engine::Job job =
      study->trials.start_job(study->settings, {}, tests_mean_response ? alike : Indices());
  for (const auto& file : {wanted.vectors, wanted.norms}) {
    if (file) job.identity.inputs.push_back(*file);
  }
  for (const auto& [name, file] : wanted.phrase_vectors) job.identity.inputs.push_back(file);
  describe(job.notes, *study);

  // The publication also keeps the study alive for the stages that make the patterns.
  job.publication.summarise = [study](engine::Records&) { return engine::Summary(); };
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    const PhraseSet& set = study->cohort_of(subject).set;
    io::TextDataset names{"/subjects/" + study->trials.subjects[subject].id + "/phrases"};
    for (Index phrase = 0; phrase < set.fitted; ++phrase)
      names.values.push_back(set.phrases[phrase].name());
    job.publication.layout.texts.push_back(std::move(names));
  }
  if (wanted.maps || settings.calibration_sets > 0) add_maps(job, study, device);
  if (settings.calibration_sets > 0) return job;
  if (wanted.two_vs_two) add_matching(job, study);
  if (wanted.in_sample.value_or(true)) add_in_sample(job, study);
  if (!wanted.likeness.empty()) add_likeness(job, study);
  return job;
}

}  // namespace gyrus::analysis::composition
