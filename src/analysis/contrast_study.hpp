#pragma once

#include "contrast_events.hpp"
#include "gyrus/config/localiser.hpp"
#include "gyrus/design/patterns.hpp"
#include "gyrus/stats/glm_flips.hpp"

// A "sum" is a weighted sum of the conditions' amplitudes: first the contrasts, then each
// condition.
namespace gyrus::analysis::contrast {

/// What one subject's design allows for one contrast.
struct Plan {
  std::optional<stats::TestedContrast> estimate;  ///< empty if there can be none
  double freedom = 0;
  std::string fault;  ///< why it has no estimate, or no test
};

struct Design {
  Timetable timetable;
  std::vector<Plan> plans;       ///< per contrast
  std::vector<Indices> runs_of;  ///< per sum: the runs that can each estimate all of it
  Indices freedoms;              ///< per run
  Index widest = 0;              ///< the most regressors of a run
};

struct Study {
  /// Refuses a study in which nothing can be estimated, or nothing tested that should be.
  Study(config::Settings checked, Index tile_bytes);

  config::Settings settings;
  std::vector<Subject> subjects;
  std::vector<design::PatternRecipe> recipes;  ///< only for percent change
  std::vector<std::string> conditions;         ///< of all subjects, sorted
  Matrix sums;                                 ///< conditions x sums
  std::vector<Design> designs;                 ///< per subject

  [[nodiscard]] const config::Localiser& wanted() const { return *settings.localiser; }
  [[nodiscard]] Index contrasts() const { return std::ssize(wanted().contrasts); }
  /// "contrast/NAME" or "condition-NAME", which is one part of a path whatever it holds.
  [[nodiscard]] std::string name_of(Index sum) const;
  [[nodiscard]] bool tests(Index subject, Index contrast) const {
    return settings.draws > 0 && designs[subject].plans[contrast].fault.empty();
  }
  /// Only where there is a test.
  [[nodiscard]] stats::SignFlips flips(Index subject, Index contrast) const;
  [[nodiscard]] Matrix regressors(Index subject, Index run) const;
  [[nodiscard]] stats::RunModels models(Index subject) const;
  [[nodiscard]] double bytes() const;
  /// What the user should know of the designs before any work.
  [[nodiscard]] std::vector<std::string> notes() const;
};

using SharedStudy = std::shared_ptr<const Study>;

}  // namespace gyrus::analysis::contrast
