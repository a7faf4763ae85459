#pragma once

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

/// What to take out of each run of the responses. docs/cleaning.md describes each key.
struct Cleaning {
  std::vector<PathPattern> tables;     ///< of confounds: one, or one per run; BIDS has its own
  std::vector<std::string> confounds;  ///< names, patterns and presets
  Index detrend = 0;                   ///< a polynomial order
  std::optional<double> high_pass;     ///< the shortest period removed, in seconds
  Index drop = 0;                      ///< volumes at the start of each run
  std::optional<double> censor;        ///< the most framewise displacement that is kept, in mm
  Index censor_before = 0;
  Index censor_after = 0;
  std::optional<double> smooth;  ///< full width at half maximum, in mm

  [[nodiscard]] bool needs_tables() const { return !confounds.empty() || censor; }
  [[nodiscard]] bool acts_in_time() const {
    return needs_tables() || detrend > 0 || high_pass || drop > 0;
  }
};

}  // namespace gyrus::config
