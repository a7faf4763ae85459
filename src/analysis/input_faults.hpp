#pragma once

#include "gyrus/core/faults.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// Every subject, with no tiles yet. One whose faults leave its samples unknown has no runs.
std::vector<Subject> survey_subjects(const config::Data& data, Faults& faults);

/// An analysis stops at its first fault. This checks each input on its own, and refuses with that
/// fault and all the others.
[[noreturn]] void refuse_with_all_faults(const config::Settings& settings, const InputError& first);

}  // namespace gyrus::analysis
