#pragma once

namespace gyrus::stats {

/// What the values of a statistic mean, which clusters and TFCE need to know.
struct Scale {
  enum class Kind {
    unknown,  ///< its draws will tell
    z,
    t,
    correlation,  ///< Pearson's, or a partial one
    sum           ///< of `freedom` + 1 terms, over their root sum of squares
  };

  Kind kind = Kind::unknown;
  double freedom = 0;      ///< of the t that the statistic is, or amounts to
  bool two_sided = false;  ///< values are signed, and count by their size
};

}  // namespace gyrus::stats
