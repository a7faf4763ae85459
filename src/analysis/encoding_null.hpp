#pragma once

#include "encoding_study.hpp"
#include "gyrus/stats/null.hpp"

namespace gyrus::analysis::encoding {

enum class NullKind {
  flip,  ///< of the score statistic
  gain   ///< of the blocks' gains in held-out error, where the other bands are wide
};

engine::Stage null_stage(const SharedStudy& study, NullKind kind);

/// Over all of a subject's voxels and draws.
stats::Tally read_tally(const Study& study, engine::Records& records, NullKind kind, Index subject,
                        Index map);

}  // namespace gyrus::analysis::encoding
