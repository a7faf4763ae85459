#pragma once

#include "mapping_study.hpp"

// The refit null: each draw remakes a map's tested columns and fits the full model again, search
// included. The reduced model lacks those columns, so its fit serves every draw.
namespace gyrus::analysis::mapping {

engine::Stage refit_stage(const SharedStudy& study);

/// The draw that stands for a variant's features as they are.
inline constexpr Range undrawn{-1, 0};

/// Draws x voxels: the r2 of a variant's map, for a subject or the group.
Tile read_refits(const Study& study, engine::Records& records, Index subject, Index variant,
                 Range draws, Range tile);

}  // namespace gyrus::analysis::mapping
