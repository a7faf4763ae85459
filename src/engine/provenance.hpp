#pragma once

#include "journal.hpp"
#include "study.hpp"

namespace gyrus::engine {

/// Adds what the engine knows of a run to the layout of its results.
void add_provenance(io::Layout& layout, const Job& job, const Study& study, int ranks);

/// Fills in the table of which rank ran each unit.
void write_work(io::ResultsWriter& results, const Job& job, const Journal& journal);

}  // namespace gyrus::engine
