#pragma once

#include "gyrus/config/isc.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/stats/leave_one_out.hpp"
#include "gyrus/stats/sign_flips.hpp"
#include "subjects.hpp"

// Leave-one-out correlations of the subjects' clean tiles. The group is numbered after the last
// subject.
namespace gyrus::analysis::isc {

struct Study {
  /// Refuses subjects whose voxels or samples do not correspond.
  Study(config::Settings checked, std::shared_ptr<compute::Device> on, std::vector<Subject> opened);

  config::Settings settings;
  std::shared_ptr<compute::Device> device;
  std::vector<Subject> subjects;
  stats::TermPlan plan;
  stats::LeaveOneOut::Needs needs;

  [[nodiscard]] const config::Isc& wanted() const { return *settings.isc; }
  [[nodiscard]] Index group() const { return std::ssize(subjects); }
  [[nodiscard]] const Subject& shape_of(Index subject) const {
    return subjects[subject == group() ? 0 : subject];
  }
  /// The group's test then flips whole subjects, and else the sums of their terms.
  [[nodiscard]] bool flips_subjects() const { return needs.teams > 0; }
  [[nodiscard]] bool can_flip_terms() const;
  /// Of `count` terms or teams.
  [[nodiscard]] stats::SignFlips flips(Index count) const {
    return {settings.seed, count, wanted().draws};
  }
};

using SharedStudy = std::shared_ptr<const Study>;

inline constexpr const char* correlating = "isc";
/// The records of the noise ceilings, by subject and tile.
inline constexpr const char* ceiling_kind = "ceiling";

/// One unit per tile, on the strands of the first subject.
engine::Stage correlation_stage(const SharedStudy& study);

/// Over all voxels. The group's is the mean over the subjects that have each voxel.
Eigen::ArrayXf read_r(const Study& study, engine::Records& records, Index subject);

enum class Terms : Index { by_time, by_frequency, by_pair };

/// Terms x the tile's voxels.
Tile read_terms(engine::Records& records, Index subject, Terms kind, Range tile);

}  // namespace gyrus::analysis::isc
