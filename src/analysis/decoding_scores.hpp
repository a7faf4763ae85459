#pragma once

#include "decoding_study.hpp"
#include "gyrus/stats/null.hpp"

namespace gyrus::analysis::decoding {

/// Decodes every place under every draw.
engine::Stage decode_stage(const SharedStudy& study);
/// Counts the draws that reach each subject's scores, and the mean of them.
engine::Stage tally_stage(const SharedStudy& study);

/// The observed value and then the draws, x the places of one unit. The group's is each place's
/// mean over the subjects that have it.
Eigen::ArrayXXf read_mean(const Study& study, engine::Records& records, engine::Address at,
                          Index measure);

/// Over slices x places, which are one family of tests. A place with no voxel to analyse is NaN.
stats::Tally read_tally(const Study& study, engine::Records& records, Index subject, Index question,
                        Index measure);

/// The group's is the sum. A searchlight has none.
decode::Confusion read_confusion(const Study& study, engine::Records& records, Index subject,
                                 Index question, Index slice, Index place);

}  // namespace gyrus::analysis::decoding
