#pragma once

#include "gyrus/config/band.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// Per run of `runs`, when each of the `rows` of a band's `file` holds. `times` is the table with
/// the clock's columns. Refuses times that cannot be those of these runs.
std::vector<std::vector<design::Stretch>> read_stretches(const config::BandClock& clock,
                                                         const std::filesystem::path& file,
                                                         const std::filesystem::path& times,
                                                         Index rows, const Subject& subject,
                                                         Range runs, double tr);

}  // namespace gyrus::analysis
