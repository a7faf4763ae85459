#pragma once

#include <memory>

#include "group_space.hpp"
#include "gyrus/compute/device.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/fit/final_fit.hpp"
#include "gyrus/stats/contrast.hpp"
#include "gyrus/stats/sign_flips.hpp"

// Banded ridge maps with their nulls, for any analysis that can state its design. Map 0 and model 0
// are the full model. Model m lacks some columns, and map m is what they add.
namespace gyrus::analysis::mapping {

/// What to fit to one subject's samples, which are the first rows of its tiles.
struct Design {
  design::Features features;
  std::vector<std::string> column_labels;  ///< of one band, where they are alternatives
  std::vector<Indices> lacking;  ///< per reduced model, its missing columns in ascending order
  std::vector<design::NestedSplit> folds;
  stats::Sampling sampling;    ///< needed only with draws
  std::vector<Indices> items;  ///< groups of samples whose held-out errors are to be kept apart
};

/// What all subjects' designs have in common.
struct Outline {
  std::string tag;  ///< keeps stages and records apart, where a job has several studies
  std::vector<std::string> maps;  ///< paths such as "unique/social"
  std::vector<std::string> bands;
  /// The bands are versions of the same columns, and the search picks one of them.
  bool alternatives = false;
  Indices cohorts;  ///< per subject, its design's number in order of appearance
  /// Per subject, the same but for censored samples, which change only the folds. Empty: `cohorts`.
  Indices designs;
};

/// How one map is tested.
struct Test {
  Indices columns;
  double effective_blocks = 0;
  Index others_rank = 0;
  Index width = 0;
  bool beside_wide = false;  ///< the other bands are too wide to be projected out whole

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
  /// Samples whose held-out errors are summed together: the items, then any blocks that tests need.
  std::vector<Indices> error_groups;
  Index items = 0;

  [[nodiscard]] Range samples() const { return {0, problem.features.values.rows()}; }

  [[nodiscard]] Index folds() const { return std::ssize(problem.folds); }
  /// In double precision.
  [[nodiscard]] double feature_bytes() const {
    return 8 * static_cast<double>(problem.features.values.size());
  }
};

/// All that the stages share. The group, where there is one, is numbered after the last subject.
struct Study {
  /// `design_of` is asked for the first subject of each cohort.
  Study(config::Settings checked, std::shared_ptr<compute::Device> on, std::vector<Subject> opened,
        Outline wanted, const std::function<Design(Index subject)>& design_of);

  config::Settings settings;
  std::shared_ptr<compute::Device> device;
  std::vector<Subject> subjects;
  Outline outline;
  std::vector<Cohort> cohorts;
  Indices alike;  ///< the subjects with the commonest design, whom the group's tests are of
  GroupSpace space;
  std::string solver;

  [[nodiscard]] Index maps() const { return std::ssize(outline.maps); }
  [[nodiscard]] bool calibrates() const { return settings.calibration_sets > 0; }
  [[nodiscard]] bool refits() const {
    return settings.draws > 0 && settings.method == config::NullMethod::refit;
  }
  /// The flip test reads no fit, so it cannot alone say that a model carries over to other runs.
  [[nodiscard]] bool tests_gains() const {
    return settings.draws > 0 && !settings.cv.test_runs.empty() && !refits() && !calibrates();
  }
  /// What is tested: each map, or in a calibration each map with each set of meaningless features.
  [[nodiscard]] Range variants() const {
    return {0, maps() * std::max<Index>(1, settings.calibration_sets)};
  }
  [[nodiscard]] Index map_of(Index variant) const { return variant % maps(); }
  [[nodiscard]] Index voxels_of(const Cohort& cohort) const;
  /// The name of a stage or a kind of record of this study.
  [[nodiscard]] std::string tagged(const std::string& name) const {
    return outline.tag.empty() ? name : name + " " + outline.tag;
  }
  [[nodiscard]] Index group() const { return std::ssize(subjects); }
  [[nodiscard]] std::string id_of(Index subject) const {
    return subject == group() ? "group" : subjects[subject].id;
  }
  [[nodiscard]] bool has_group() const { return space.exists(); }
  /// The group's test is that of the mean response, which needs one design for most.
  [[nodiscard]] bool tests_group() const;
  /// A subject, or those whose mean response is the group's.
  [[nodiscard]] std::vector<Subject> members_of(Index subject) const;
  /// What cleaning took out of the responses of all those.
  [[nodiscard]] Matrix removed_from(Index subject) const;
  [[nodiscard]] const Subject& shape_of(Index subject) const {
    return subject == group() ? space.shape() : subjects[subject];
  }
  [[nodiscard]] Index cohort_number(Index subject) const {
    return outline.cohorts[subject == group() ? alike.front() : subject];
  }
  [[nodiscard]] const Cohort& cohort_of(Index subject) const {
    return cohorts[cohort_number(subject)];
  }
  /// The subjects, and the group if there is one.
  [[nodiscard]] Indices mapped_subjects() const {
    return indices_in({0, group() + (has_group() ? 1 : 0)});
  }
  [[nodiscard]] bool is_tested(Index subject) const {
    return subject == group() ? tests_group() : settings.draws > 0;
  }
  /// Of a unit that needs the fits of this tile. The choice of a shared setting needs every tile.
  [[nodiscard]] Range strands_after_search(Index subject, Range tile) const;
};

using SharedStudy = std::shared_ptr<const Study>;

}  // namespace gyrus::analysis::mapping
