#pragma once

#include "socialgnn_study.hpp"

namespace gyrus::analysis::socialgnn {

/// Publishes how each model, and the raters, did on held-out clips.
void add_scores(engine::Job& job, const std::shared_ptr<const Study>& study);

}  // namespace gyrus::analysis::socialgnn
