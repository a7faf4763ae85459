#include "encoding.hpp"

#include <fmt/ranges.h>

#include "bands.hpp"
#include "cleaning.hpp"
#include "collinearity.hpp"
#include "gyrus/config/partitions.hpp"
#include "isc_encoding.hpp"
#include "mapping_job.hpp"
#include "mapping_partitions.hpp"
#include "mapping_results.hpp"
#include "publications.hpp"
#include "responses.hpp"
#include "sampling.hpp"

namespace gyrus::analysis::encoding {
namespace {

using mapping::Cohort;
using mapping::Study;

mapping::Outline outline_of(const config::Settings& settings, const std::vector<Subject>& subjects,
                            const Indices& designs) {
  mapping::Outline outline{.maps = {"full"}};
  for (const config::Reduction& reduction : reductions_of(settings))
    outline.maps.push_back(reduction.map);
  for (const config::Band& band : settings.bands) outline.bands.push_back(band.name);
  outline.designs = designs;
  std::vector<std::pair<Index, Indices>> with_folds;
  with_folds.reserve(subjects.size());
  for (std::size_t i = 0; i < subjects.size(); ++i)
    with_folds.emplace_back(designs[i], subjects[i].censored());
  outline.cohorts = number_distinct(with_folds);
  return outline;
}

mapping::Design design_of(const config::Settings& settings, const Subject& subject,
                          const Bands& bands) {
  mapping::Design design{.column_labels = column_labels(settings, bands)};
  for (const config::Reduction& reduction : reductions_of(settings))
    design.lacking.push_back(columns_of(settings, bands, reduction.lacking));
  design.features = bands.features;
  design.folds = make_folds(settings, subject);
  if (settings.draws > 0)
    design.sampling = make_sampling(settings.data, subject, design.features.values);
  return design;
}

std::vector<std::string> describe(const Study& study) {
  const config::Settings& settings = study.settings;
  const Subject& first = study.subjects.front();
  const Cohort& cohort = study.cohorts.front();
  const ridge::Problem& problem = cohort.problem;
  std::vector<std::string> bands;
  bands.reserve(settings.bands.size());
  for (std::size_t band = 0; band < settings.bands.size(); ++band) {
    bands.push_back(
        fmt::format("{} ({})", settings.bands[band].name, problem.features.bands[band].size()));
  }
  const bool alike =
      study.cohorts.size() == 1 && (share_a_space(study.subjects) || study.group() == 1);
  std::vector<std::string> notes{
      fmt::format("Subjects: {}; {} {} {} x {} voxels in {} {}", study.subjects.size(),
                  alike ? "each has" : "the first has", first.samples(),
                  settings.data.tr ? "volumes" : "trials (no data.tr)", first.voxels,
                  first.runs.size(), first.runs.size() == 1 ? "run" : "runs"),
      fmt::format("Bands: {}", fmt::join(bands, ", ")),
      fmt::format(
          "Search: {} models x {} candidates x {} penalties; {} outer x {} inner folds, gap {}",
          study.maps(), problem.candidates.rows(), problem.alpha_count(), cohort.folds(),
          problem.folds[0].inner.size(), gap_for(settings, settings.cv.outer))};
  return notes;
}

engine::Identity identity_of(const Study& study) {
  const config::Settings& settings = study.settings;
  engine::Identity identity{settings.keys, {{"null.draws", settings.draws}}, {"unique."}};
  std::erase_if(identity.settings, [](const auto& entry) {
    return entry.first == "null.draws" || entry.first.starts_with("unique");
  });
  // As resolved, since the first [unique] entry also takes away the default maps.
  for (const config::Unique& unique : settings.uniques) {
    std::vector<std::string> terms;
    terms.reserve(unique.without.size());
    for (const config::Term& term : unique.without) {
      terms.push_back(settings.bands[term.band].name + (term.column ? ":" + *term.column : ""));
    }
    identity.settings["unique." + unique.name] = fmt::format("{}", terms);
  }

  identity.inputs = input_files(settings.data, study.subjects, band_files(settings));
  return identity;
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  const std::vector<Subject> subjects = open_subjects(settings.data, device->grain().tile_bytes);
  const Indices designs = number_designs(settings, subjects);
  engine::Latest<Index, Bands> latest;
  std::vector<std::string> collinear;
  double kept_bytes = 0;
  const auto design_for = [&](Index subject) {
    const Bands& bands = latest(designs[subject], [&] {
      Bands read = read_bands(settings, subjects[subject]);
      if (subject == 0) collinear = describe_collinearity(settings, read);
      kept_bytes += read.kept_bytes;
      return read;
    });
    return design_of(settings, subjects[subject], bands);
  };
  const auto study = std::make_shared<const Study>(
      settings, device, subjects, outline_of(settings, subjects, designs), design_for);
  engine::Job job{
      .identity = identity_of(*study),
      .notes = describe(*study),
      .strands = study->subjects.back().strands.end,
      .stages = response_stages(study->subjects,
                                {.standardize = settings.standardize,
                                 .probes = settings.draws > 0 && settings.data.tr,
                                 .averaged = study->tests_group() ? study->alike : Indices()}),
  };
  if (!study->calibrates()) {
    job.publication = mapping::publication(study);
    append(job.publication, mapping::derived_maps(study));
  }
  job.publication.layout.texts.push_back({"/provenance/bands", study->outline.bands});
  // Learning a fold's components takes two more copies.
  job.bytes += kept_bytes + 2 * kept_bytes / static_cast<double>(std::ranges::max(designs) + 1);
  job.notes.insert(job.notes.end(), collinear.begin(), collinear.end());
  describe_cleaning(job, study->subjects);
  mapping::add_studies(job, {study});
  isc::extend_encoding(job, study);
  return job;
}

}  // namespace gyrus::analysis::encoding
