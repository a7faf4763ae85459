#include "mapping_job.hpp"

#include <fmt/ranges.h>

#include "gyrus/core/error.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "mapping_calibration.hpp"
#include "mapping_fits.hpp"
#include "mapping_groups.hpp"
#include "mapping_null.hpp"
#include "mapping_refit.hpp"
#include "mapping_scores.hpp"
#include "publications.hpp"
#include "shared_stage.hpp"

namespace gyrus::analysis::mapping {
namespace {

std::string why_untestable(const Test& test) {
  if (test.effective_blocks == 0)
    return "its features are constant, or the other features or the cleaning explain them fully";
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
                                  study.outline.maps[map], whose, why_untestable(test)));
    } else if (test.beside_wide && &cohort == study.cohorts.data()) {
      notes.push_back(fmt::format(
          "Map {}: the other features span over half the samples, which costs its test power.",
          study.outline.maps[map]));
    }
  }
  return notes;
}

void refuse_if_nothing_can_be_tested(const std::vector<SharedStudy>& studies) {
  const config::Settings& settings = studies.front()->settings;
  if (settings.draws == 0) return;
  std::vector<std::string> reasons;
  for (const SharedStudy& study : studies) {
    for (const Cohort& cohort : study->cohorts) {
      if (std::ranges::any_of(cohort.tests, &Test::possible)) return;
    }
    std::ranges::copy(test_notes(*study, study->cohorts[0]), std::back_inserter(reasons));
  }
  refuse("{}: no map can be tested. With null.draws = 0, gyrus maps r2 without p.\n  {}",
         settings.file.string(), fmt::join(reasons, "\n  "));
}

void add_notes(std::vector<std::string>& notes, const std::vector<SharedStudy>& studies) {
  const Study& study = *studies.front();
  const config::Settings& settings = study.settings;
  const Cohort& cohort = study.cohorts.front();
  if (settings.draws > 0) {
    notes.push_back(fmt::format(
        "Null: {} {} sign flips of {} blocks{}{}; the smallest possible p is {:.3g}",
        cohort.flips.exhaustive() ? "all" : "a random", cohort.flips.count(),
        cohort.sampling.blocks.count(),
        cohort.sampling.tr
            ? ""
            : fmt::format(" ({} distinct stimuli)", cohort.sampling.blocks.distinct_samples),
        study.refits() ? ", each with a refit" : "",
        1 / static_cast<double>(cohort.flips.count() + 1)));
  }
  if (!cohort.sampling.blocks.repeats.empty())
    notes.emplace_back(
        "Runs with the same features count as one film shown again, and flip together.");
  for (const SharedStudy& any : studies) {
    for (const Cohort& each : any->cohorts)
      std::ranges::copy(test_notes(*any, each), std::back_inserter(notes));
  }
  if (study.subjects.size() > 1 && !study.has_group()) {
    notes.emplace_back(
        "No group maps: the subjects' voxels differ, and are not overlapping masks on one grid.");
  } else if (study.has_group() && settings.draws > 0 && !study.tests_group()) {
    notes.emplace_back(
        "The group maps get no p: the subjects' features or runs differ. See groups.at_least.");
  } else if (study.tests_group() && std::ssize(study.alike) < study.group()) {
    std::vector<std::string> others;
    for (Index subject = 0; subject < study.group(); ++subject) {
      if (!std::ranges::binary_search(study.alike, subject)) others.push_back(study.id_of(subject));
    }
    notes.push_back(fmt::format(
        "The group's p leave out these subjects, whose features or runs differ from the rest: {}",
        fmt::join(others, ", ")));
  }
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

std::string partition_of(const Study& study) {
  std::string partition;
  for (const Cohort& cohort : study.cohorts) {
    partition += fmt::format("{} {} ", study.tests_gains(),
                             study.settings.draws > 0 && cohort.flips.exhaustive());
    for (const ridge::Batch& batch : cohort.plan.batches) {
      for (const ridge::Slot slot : batch.slots)
        partition += fmt::format("{},{} ", slot.model, slot.candidate);
      partition += ";";
    }
  }
  return partition;
}

}  // namespace

void add_studies(engine::Job& job, const std::vector<SharedStudy>& studies) {
  refuse_if_nothing_can_be_tested(studies);
  add_notes(job.notes, studies);
  double most_bytes = 0;
  for (const SharedStudy& study : studies) {
    if (!study->calibrates() || study->refits()) {
      std::ranges::move(fit_stages(study), std::back_inserter(job.stages));
      job.stages.push_back(score_stage(study));
    }
    if (study->refits()) add_shared_stage(job, refit_stage(study), {"unpack", "clean"});
    const Tests tests(study);
    for (const SharedTests& each : {tests.flip, tests.gain, tests.refit}) each->add_stages(job);
    job.identity.partition += partition_of(*study);
    for (const Cohort& cohort : study->cohorts) job.bytes += cohort.feature_bytes();
    most_bytes = std::max(most_bytes, device_bytes(*study));
  }
  if (studies.front()->calibrates()) {
    append(job.publication, calibration(studies));
  } else {
    add_groups(job, studies);
  }
  job.publication.layout.texts.push_back({"/provenance/solver", {studies.front()->solver}, true});
  job.check_device = [device = studies.front()->device, most_bytes] {
    device->require(most_bytes);
  };
}

}  // namespace gyrus::analysis::mapping
