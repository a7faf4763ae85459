#include "encoding.hpp"

#include <fmt/ranges.h>

#include <set>

#include "bands.hpp"
#include "encoding_fits.hpp"
#include "encoding_null.hpp"
#include "encoding_results.hpp"
#include "encoding_scores.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "responses.hpp"
#include "sampling.hpp"

namespace gyrus::analysis::encoding {
namespace {

std::string why_untestable(const Test& test) {
  if (test.effective_blocks == 0)
    return "its features are constant, or the other features explain them fully";
  return fmt::format("its features vary in only {:.1f} effective blocks, and a test needs {}",
                     test.effective_blocks, stats::least_effective_blocks);
}

std::vector<std::string> test_notes(const Study& study, const Cohort& cohort) {
  std::vector<std::string> notes;
  const std::string whose =
      study.cohorts.size() == 1
          ? ""
          : fmt::format(" of subject {}", study.subjects[cohort.subjects[0]].id);
  for (Index map = 0; map < std::ssize(cohort.tests); ++map) {
    const Test& test = cohort.tests[map];
    if (!test.possible()) {
      notes.push_back(fmt::format("Map {}{} cannot be tested, and gets no p: {}.",
                                  study.map_name(map), whose, why_untestable(test)));
    } else if (test.needs_gain && &cohort == study.cohorts.data()) {
      notes.push_back(
          fmt::format("Map {}: the other features span over half the samples, so a voxel must also "
                      "gain in held-out error.",
                      study.map_name(map)));
    }
  }
  return notes;
}

void refuse_if_nothing_can_be_tested(const Study& study) {
  if (study.settings.draws == 0) return;
  for (const Cohort& cohort : study.cohorts) {
    if (std::ranges::any_of(cohort.tests, &Test::possible)) return;
  }
  refuse("{}: no map can be tested. With null.draws = 0, gyrus maps r2 without p.\n  {}",
         study.settings.file.string(), fmt::join(test_notes(study, study.cohorts[0]), "\n  "));
}

std::vector<std::string> describe(const Study& study) {
  const config::Settings& settings = study.settings;
  const Subject& first = study.subjects.front();
  const Cohort& cohort = study.cohorts.front();
  const ridge::Problem& problem = cohort.problem;
  std::vector<std::string> bands;
  for (std::size_t band = 0; band < settings.bands.size(); ++band) {
    bands.push_back(
        fmt::format("{} ({})", settings.bands[band].name, problem.features.bands[band].size()));
  }
  const bool alike = study.cohorts.size() == 1 && (study.has_group() || study.subjects.size() == 1);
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
  if (settings.draws > 0) {
    notes.push_back(fmt::format(
        "Null: {} {} sign flips of {} blocks{}; the smallest possible p is {:.3g}",
        cohort.flips.exhaustive() ? "all" : "a random", cohort.flips.count(),
        cohort.sampling.blocks.count(),
        settings.data.tr
            ? ""
            : fmt::format(" ({} distinct stimuli)", cohort.sampling.blocks.distinct_samples),
        1 / static_cast<double>(cohort.flips.count() + 1)));
  }
  for (const Cohort& each : study.cohorts)
    std::ranges::copy(test_notes(study, each), std::back_inserter(notes));
  if (study.subjects.size() > 1 && !study.has_group()) {
    notes.emplace_back("No group maps: the subjects' voxels differ.");
  } else if (study.has_group() && settings.draws > 0 && !study.tests_group()) {
    notes.emplace_back("The group maps get no p: the subjects' features or runs differ.");
  }
  return notes;
}

/// The most that the search or the null holds on a device, beside what it caches.
double device_bytes(const Study& study) {
  const compute::Grain grain = study.device->grain();
  double most = 0;
  for (const Subject& subject : study.subjects) {
    const Cohort& cohort = study.cohort_of(&subject - study.subjects.data());
    double operators = 0;
    Index rows = 0;  // of one strip
    for (const ridge::Batch& batch : cohort.plan.batches) {
      operators = std::max(operators, batch.search.bytes);
      const Index sums =
          3 * std::ssize(cohort.problem.folds[0].inner) * std::ssize(batch.summed_columns);
      rows = std::max(rows, std::ssize(batch.slots) * cohort.problem.alpha_count() + sums +
                                100 * grain.form_width);
    }
    const Index blocks = cohort.sampling.blocks.count();
    for (const Test& test : cohort.tests) {
      const Index per_draw = stats::ScoreStatistic::draw_cost(blocks, test.width);
      operators =
          std::max(operators, 4 * static_cast<double>(grain.rows * per_draw +
                                                      3 * subject.samples() * subject.samples()));
      rows = std::max(rows, blocks * test.width + per_draw);
    }
    rows += 3 * grain.rows + 8 * subject.samples();
    most = std::max(most, operators + 4 * static_cast<double>(rows * subject.tiles[0].size()));
  }
  return most;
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
    for (const config::Term& term : unique.without) {
      terms.push_back(settings.bands[term.band].name + (term.column ? ":" + *term.column : ""));
    }
    identity.settings["unique." + unique.name] = fmt::format("{}", terms);
  }

  std::set<std::filesystem::path> seen;
  for (const Subject& subject : study.subjects) {
    std::vector<std::filesystem::path> files = design_files(settings, subject.id);
    if (settings.data.mask) files.push_back(settings.data.mask->for_subject(subject.id));
    for (const ResponseFile& file : subject.files) files.push_back(file.source.file);
    for (const std::filesystem::path& file : files) {
      for (const std::filesystem::path& part : io::files_of(file)) {
        if (seen.insert(part).second) identity.inputs.push_back(part);
      }
    }
  }
  for (const Cohort& cohort : study.cohorts) {
    identity.partition += fmt::format("{} {} ", cohort.needs_gains(),
                                      settings.draws > 0 && cohort.flips.exhaustive());
    for (const ridge::Batch& batch : cohort.plan.batches) {
      for (const ridge::Slot slot : batch.slots)
        identity.partition += fmt::format("{},{} ", slot.model, slot.candidate);
      identity.partition += ";";
    }
  }
  return identity;
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  const auto study = std::make_shared<const Study>(settings, device);
  refuse_if_nothing_can_be_tested(*study);
  engine::Job job{
      .identity = identity_of(*study),
      .notes = describe(*study),
      .strands = study->subjects.back().strands.end,
      .stages = response_stages(study->subjects, {.standardize = settings.standardize,
                                                  .probes = settings.draws > 0 && settings.data.tr,
                                                  .group_mean = study->tests_group()}),
      .publication = publication(study)};
  std::ranges::move(fit_stages(study), std::back_inserter(job.stages));
  job.stages.push_back(score_stage(study));
  job.stages.push_back(null_stage(study, NullKind::flip));
  job.stages.push_back(null_stage(study, NullKind::gain));
  for (const Cohort& cohort : study->cohorts) job.bytes += cohort.feature_bytes();
  job.check_device = [study, bytes = device_bytes(*study)] { study->device->require(bytes); };
  return job;
}

}  // namespace gyrus::analysis::encoding
