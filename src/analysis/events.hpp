#pragma once

#include "gyrus/design/patterns.hpp"
#include "gyrus/io/text_table.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// The run of each row of one of a subject's files of events: that of the file, or else its number
/// in the column "run".
Indices runs_of_events(const io::TextTable& table, Index file, Index files, Index runs);

/// Reads a subject's events, and returns those that are trials, run by run in order of onset.
/// Adds the volumes of each slice of them to `recipe`, and those of fixation if it needs them.
io::TextTable read_events(const config::Settings& settings, const Subject& subject,
                          design::PatternRecipe& recipe);

}  // namespace gyrus::analysis
