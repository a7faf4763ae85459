#pragma once

#include "gyrus/design/haemodynamics.hpp"
#include "subjects.hpp"

namespace gyrus::analysis::contrast {

/// What happened in one subject's runs.
struct Timetable {
  /// By condition, and then by run.
  std::map<std::string, std::vector<std::vector<design::TimedEvent>>> events;
  Index unlabelled = 0;  ///< rows left out because they name no condition
  Index late = 0;        ///< and because they begin after their run
};

Timetable read_timetable(const config::Settings& settings, const Subject& subject);

/// The run's volumes x `conditions`: the response that each would cause.
Matrix regressors_of(const config::Settings& settings, const Subject& subject,
                     const Timetable& timetable, const std::vector<std::string>& conditions,
                     Index run);

}  // namespace gyrus::analysis::contrast
