#pragma once

#include "gyrus/rsa/rdm.hpp"

// How alike two matrices are, over the pairs that both have.
namespace gyrus::rsa {

enum class Measure { spearman, pearson, tau_a };

/// A matrix that is ready to be compared many times.
struct Scored {
  Scored() = default;
  Scored(Rdm rdm, Measure how);

  Rdm values;
  Measure measure = Measure::spearman;
  /// The values, or for a measure of ranks their mean ranks, centred and of length 1, with 0 for a
  /// missing pair. All 0 if they do not vary.
  Eigen::ArrayXf unit;
  bool complete = true;
  bool varies = false;
};

/// NaN if either does not vary.
double compare(const Scored& first, const Scored& second);

/// Each item's part in the correlation of `unit` scores. They sum to it, and spread as the
/// jackknife's estimate of its variance over samples of items.
Eigen::ArrayXf item_terms(const Scored& first, const Scored& second);

/// Per subject: the comparison with the pooled matrix of the others, and with that of all.
struct Ceilings {
  Array lower, upper;
};

/// Nili et al. (2014). They need two subjects whose matrices vary.
Ceilings noise_ceilings(std::span<const Scored> subjects);

}  // namespace gyrus::rsa
