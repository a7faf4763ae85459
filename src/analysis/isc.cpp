#include "isc.hpp"

#include <fmt/core.h>

#include "cleaning.hpp"
#include "group_tests.hpp"
#include "isc_maps.hpp"
#include "responses.hpp"

namespace gyrus::analysis::isc {

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  std::vector<Subject> subjects = open_subjects(settings.data, compute::cpu_grain.tile_bytes);
  // A tile of one subject is of no use without the same tile of all others.
  for (Subject& subject : subjects) subject.strands = {0, std::ssize(subject.tiles)};
  const auto study = std::make_shared<const Study>(settings, device, std::move(subjects));
  const Subject& first = study->subjects.front();
  engine::Job job{
      .identity = {.settings = settings.keys,
                   .extents = {{"null.draws", settings.draws}},
                   .inputs = input_files(settings.data, study->subjects, {})},
      .notes = {fmt::format("Subjects: {}; each has {} samples x {} voxels in {} {}",
                            study->group(), first.samples(), first.voxels, first.runs.size(),
                            first.runs.size() == 1 ? "run" : "runs")},
      .strands = first.strands.end,
      .stages = response_stages(study->subjects, {.standardize = settings.standardize})};
  job.identity.settings.erase("null.draws");
  describe_cleaning(job, study->subjects);
  job.stages.push_back(correlation_stage(study));
  add_maps(job, study);
  const auto read = [study](engine::Records& records, Index subject, Index /*map*/) {
    return read_r(*study, records, subject);
  };
  add_group_tests(job, settings, device, study->subjects, {.paths = {"isc"}, .read = read});
  return job;
}

}  // namespace gyrus::analysis::isc
