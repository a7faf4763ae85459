#pragma once

#include <memory>

#include "gyrus/compute/device.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/fit/final_fit.hpp"
#include "gyrus/stats/contrast.hpp"
#include "gyrus/stats/sign_flips.hpp"
#include "subjects.hpp"

// Map 0 and model 0 are the full model. Map m is what unique m - 1 adds, and model m lacks that.
namespace gyrus::analysis::encoding {

/// How one map is tested.
struct Test {
  Indices columns;
  double effective_blocks = 0;
  Index others_rank = 0;
  Index width = 0;
  bool needs_gain = false;  ///< the other bands are too wide for the flip test alone

  [[nodiscard]] bool possible() const { return effective_blocks >= stats::least_effective_blocks; }
};

/// Subjects who share a design, and so all its factorisations.
struct Cohort {
  Indices subjects;
  std::vector<std::string> column_labels;
  ridge::Problem problem;
  ridge::Plan plan;
  stats::Sampling sampling;
  stats::SignFlips flips{0, 1, 0};
  std::vector<Test> tests;  ///< per map; none without draws

  [[nodiscard]] bool needs_gains() const;
  [[nodiscard]] Index folds() const { return std::ssize(problem.folds); }
  /// In double precision.
  [[nodiscard]] double feature_bytes() const {
    return 8 * static_cast<double>(problem.features.values.size());
  }
};

/// All that the stages share. The group, where there is one, is numbered after the last subject.
struct Study {
  Study(config::Settings checked, std::shared_ptr<compute::Device> on);

  config::Settings settings;
  std::shared_ptr<compute::Device> device;
  std::vector<Subject> subjects;
  std::vector<Cohort> cohorts;
  Indices cohort_numbers;  ///< per subject, and the group's
  std::string solver;

  [[nodiscard]] Index maps() const { return 1 + std::ssize(settings.uniques); }
  [[nodiscard]] std::string map_name(Index map) const;
  [[nodiscard]] Index group() const { return std::ssize(subjects); }
  [[nodiscard]] bool has_group() const { return share_a_space(subjects); }
  /// The group's test is that of the mean response, which needs one design for all.
  [[nodiscard]] bool tests_group() const {
    return has_group() && cohorts.size() == 1 && settings.draws > 0;
  }
  /// The group has the shape of the first subject.
  [[nodiscard]] const Subject& shape_of(Index subject) const {
    return subjects[subject == group() ? 0 : subject];
  }
  [[nodiscard]] const Cohort& cohort_of(Index subject) const {
    return cohorts[cohort_numbers[subject]];
  }
  /// Of a unit that needs the fits of this tile. The choice of a shared setting needs every tile.
  [[nodiscard]] Range strands_after_search(Index subject, Range tile) const;
};

using SharedStudy = std::shared_ptr<const Study>;

}  // namespace gyrus::analysis::encoding
