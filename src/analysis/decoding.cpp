#include "decoding.hpp"

#include <fmt/core.h>

#include "decoding_extras.hpp"
#include "decoding_results.hpp"
#include "decoding_scores.hpp"

namespace gyrus::analysis::decoding {
namespace {

std::string describe_places(const Study& study) {
  const Places& places = study.places.front();
  const std::string slices =
      study.slices() > 1 ? fmt::format(", and at {} times after onset", study.slices() - 1) : "";
  const std::string stable =
      study.method.stable_voxels > 0
          ? fmt::format("; each training set chooses its {} most stable voxels",
                        study.method.stable_voxels)
          : "";
  const std::string where =
      study.is_searchlight()
          ? fmt::format("{} spheres of up to {} voxels", places.count, places.widest)
      : study.settings.decoding->atlas ? fmt::format("{} regions", places.count)
                                       : "the whole mask";
  return fmt::format("Classifier: {}, in {}{}{}", study.settings.decoding->classifier, where,
                     slices, stable);
}

/// As in the first subject.
std::string describe(const Question& question) {
  const decode::Task& task = question.tasks.front();
  const Shuffles& shuffles = question.shuffles.front();
  std::string note = fmt::format("{}: {} labels, {} patterns in {} folds", question.name,
                                 task.classes(), task.samples().size(), task.splits().size());
  if (question.draws() == 0) return note;
  // Two sets that trade places change the sign of their difference.
  const double ties = question.compares ? 1 / shuffles.distinct() : shuffles.renamed_share();
  const double floor = std::fmax(ties, 1 / static_cast<double>(1 + question.draws()));
  return fmt::format("{}; {} {} {}; the smallest possible p is {:.3g}", note,
                     shuffles.exhaustive() ? "all" : "a random", question.draws(),
                     question.compares
                         ? "other divisions of the labels"
                         : fmt::format("shuffles of {} blocks within runs", task.observed().size()),
                     floor);
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& /*device*/) {
  const auto study = std::make_shared<const Study>(settings);
  std::vector<config::PathPattern> inputs;
  if (const auto& atlas = settings.decoding->atlas) inputs.push_back(*atlas);
  engine::Job job = study->data.start_job(settings, inputs);
  job.stages.push_back(decode_stage(study));
  job.stages.push_back(tally_stage(study));
  job.publication = publication(study);
  add_extras(job, study);

  job.notes.push_back(describe_places(*study));
  for (std::size_t number = 0; number < study->questions.size(); ++number) {
    const Question& question = study->questions[number];
    job.notes.push_back(describe(question));
    job.identity.partition +=
        fmt::format("{} {};", question.shuffles[0].exhaustive(), study->cuts[number].places);
    for (const decode::Task& task : question.tasks)
      job.bytes += static_cast<double>(task.trials().size() * (150 + 8 * task.splits().size()));
  }
  for (const Subject& subject : study->data.subjects)
    job.bytes += 8 * static_cast<double>(subject.voxels);
  if (study->group() > 1 && !study->has_group())
    job.notes.emplace_back("No group maps: the subjects' voxels differ.");
  return job;
}

}  // namespace gyrus::analysis::decoding
