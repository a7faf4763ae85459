#pragma once

#include "gyrus/rsa/rdm.hpp"

namespace gyrus::rsa {

/// The ranks of the values that are not NaN, less their mean; 0 for the others. Ties share theirs.
/// `complete` says that none is NaN.
Eigen::ArrayXf centred_ranks(const Rdm& values, bool complete);

/// Concordant less discordant pairs, over all pairs. Neither holds NaN.
double kendall_tau_a(const Rdm& first, const Rdm& second);

}  // namespace gyrus::rsa
