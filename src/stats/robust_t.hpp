#pragma once

#include "gyrus/stats/group_model.hpp"
#include "gyrus/stats/null.hpp"
#include "gyrus/stats/sign_flips.hpp"

// The draws of a group model's t, without refitting. If c holds a draw's coefficients on the
// basis, its t is c[last] / sqrt(a + c'g), where a, c and g are each one matrix product.
namespace gyrus::stats {

/// A draw flips each family's residuals. The last columns of its signs are the families'.
std::shared_ptr<Statistic> flipped_t(compute::Device& device, const GroupModel& model,
                                     const GroupFit& whole, const SignFlips& flips,
                                     const Tile& maps);

/// A draw deals the model's rows to other subjects. A label of `shuffles` is a subject's number.
std::shared_ptr<Statistic> permuted_t(compute::Device& device, const GroupModel& model,
                                      const GroupFit& whole, const Shuffles& shuffles,
                                      const Tile& maps);

}  // namespace gyrus::stats
