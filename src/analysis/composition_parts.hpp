#pragma once

#include "composition_study.hpp"
#include "findings.hpp"

// The parts of a composition analysis. Each adds its stages, notes and results to a job that makes
// the patterns, and refuses a study that it cannot serve.
namespace gyrus::analysis::composition {

/// Each model's held-out maps, and the comparisons between them.
void add_maps(engine::Job& job, const SharedStudy& study,
              const std::shared_ptr<compute::Device>& device);

/// Leave-two-out matching.
void add_matching(engine::Job& job, const SharedStudy& study);

void add_in_sample(engine::Job& job, const SharedStudy& study);

/// Whether a phrase is more like its modifier or its head.
void add_likeness(engine::Job& job, const SharedStudy& study);

}  // namespace gyrus::analysis::composition
