#pragma once

#include "rsa_study.hpp"

// The stages that come before any comparison, and the ways to read their records.
namespace gyrus::analysis::similarity {

/// Reads every layer to its end. Each batch is one of the job's `strands`, if it has that many.
engine::Stage check_stage(const SharedStudy& study, Index strands);

/// The matrix of each of these layers.
engine::Stage layer_stage(const SharedStudy& study, const Indices& layers, Index strands);
rsa::Scored read_layer(const Study& study, engine::Records& records, Index layer);
Controls read_controls(const Study& study, engine::Records& records);

/// The matrix of each subject and region, and its patterns if they are to be predicted.
engine::Stage matrix_stage(const SharedStudy& study, Index strands);
rsa::Rdm read_matrix(const Study& study, engine::Records& records, Index subject, Index region);
/// Empty if the subject has no independent halves.
rsa::Rdm read_half(const Study& study, engine::Records& records, Index subject, Index region,
                   Index half);

/// One piece of a region.
struct Piece {
  Tile centred;   ///< training and then test items x voxels, padded; 0 where a voxel is left out
  Array means;    ///< over the training items; NaN where a voxel is left out
  Array squares;  ///< the sum over the training items
};

Piece read_piece(const Study& study, engine::Records& records, Index subject, Index region,
                 Range voxels);

}  // namespace gyrus::analysis::similarity
