#pragma once

#include <span>

#include "gyrus/core/matrix.hpp"
#include "subjects.hpp"

namespace gyrus::engine {
struct Job;
}

// What cleaning does to a subject, and what a test must therefore allow for. Several subjects
// stand for their mean response, and must have the same runs.
namespace gyrus::analysis {

/// Reads the subject's confounds, and refuses a cleaning that would leave too little of a run.
void add_cleaner(Subject& subject, const config::Data& data);

/// Samples x independent regressors that all of these subjects lost, beside their runs' means:
/// drifts, confounds and a spike per censored volume.
Matrix removed_regressors(std::span<const Subject> subjects);

/// Each column cleaned as a voxel would be, but for z-scoring, and averaged over the subjects.
Matrix as_cleaned(std::span<const Subject> subjects, const Matrix& columns);

/// Adds the cleaning's notes and memory to a job.
void describe_cleaning(engine::Job& job, const std::vector<Subject>& subjects);

}  // namespace gyrus::analysis
