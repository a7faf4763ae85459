#pragma once

#include "gyrus/engine/job.hpp"

namespace gyrus::analysis {

/// Appends the layout, units and summary of `more`, whose units do not use the address's fold.
/// Either may lack a worker or a summary. A note that both make is kept once.
void append(engine::Publication& whole, engine::Publication more);

}  // namespace gyrus::analysis
