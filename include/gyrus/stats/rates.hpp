#pragma once

#include "gyrus/core/matrix.hpp"

namespace gyrus::stats {

/// With its 95% interval.
struct Rate {
  double value, low, high;
};

/// The mean of shares, one from each independent data set. The interval is Wilson's, for as many
/// coin flips as would vary as little: the data sets themselves where every share is 0 or 1.
Rate mean_rate(const Array& shares);

}  // namespace gyrus::stats
