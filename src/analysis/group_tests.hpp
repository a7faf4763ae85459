#pragma once

#include "group_plan.hpp"
#include "group_space.hpp"
#include "gyrus/compute/device.hpp"
#include "gyrus/engine/job.hpp"

// Adds the tests between subjects to any job that has maps per subject.
namespace gyrus::analysis {

struct SubjectMaps {
  /// Such as "contrasts/faces". Tests are written at or below /group/PATH.
  std::vector<std::string> paths;
  /// One map over a subject's own voxels; NaN where it has none. It must keep alive what it uses.
  /// If it is empty, a stage named `stacking` of the job has called put_subject_map for them all.
  std::function<Eigen::ArrayXf(engine::Records&, Index subject, Index map)> read;
  bool tests_means = false;  ///< see GroupPlan
  bool has_figures = false;  ///< that take the same tests, and need no shared space
};

inline constexpr const char* stacking = "stack";

/// `values` are over the group's voxels.
void put_subject_map(engine::Records& records, Index subject, Index map,
                     const Eigen::ArrayXf& values);

/// Call it once, after the job has its identity, strands and the stages that `maps` reads. Each
/// test writes `effect`, `t`, `subjects` and its p-values. Returns them, for figures.
std::shared_ptr<const GroupPlan> add_group_tests(engine::Job& job, const config::Settings& settings,
                                                 const std::shared_ptr<compute::Device>& device,
                                                 const std::vector<Subject>& subjects,
                                                 SubjectMaps maps);

}  // namespace gyrus::analysis
