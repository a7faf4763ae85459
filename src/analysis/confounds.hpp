#pragma once

#include <filesystem>

#include "gyrus/config/cleaning.hpp"
#include "gyrus/core/matrix.hpp"

namespace gyrus::analysis {

/// What the cleaning takes from the confounds of one run. Each has a row per volume.
struct Confounds {
  Matrix regressors;
  Array displacement;  ///< from the volume before, in mm; read only where it censors
  Indices unsteady;    ///< the rows that fMRIPrep marks as not yet in a steady state
};

/// For each of the `runs` that a table's rows hold. Refuses one that has not the rows of `whose`,
/// or lacks a column that is asked for.
std::vector<Confounds> read_confounds(const std::filesystem::path& file,
                                      const config::Cleaning& cleaning,
                                      const std::vector<Range>& runs, const std::string& whose);

}  // namespace gyrus::analysis
