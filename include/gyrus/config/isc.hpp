#pragma once

#include <optional>
#include <vector>

#include "gyrus/core/range.hpp"

// The keys of [isc] and [ceiling]. docs/isc.md describes them.
namespace gyrus::config {

/// What a voxel of the group's map must reach. All that are given must hold.
struct IscMask {
  std::optional<double> min_r, max_p, max_q, max_p_fwer;

  [[nodiscard]] bool needs_test() const { return max_p || max_q || max_p_fwer; }
  [[nodiscard]] bool restricts() const { return min_r || needs_test(); }
};

enum class CeilingSource { none, isc, repeats };

struct Isc {
  bool maps = false;
  Index draws = 1000;
  bool subject_tests = true;
  IscMask mask;
  CeilingSource ceiling = CeilingSource::none;
  double least_ceiling = 0.02;     ///< below it, r2 gets no share
  std::vector<Indices> same_runs;  ///< sets of runs, from 0, that showed the same stimulus
};

}  // namespace gyrus::config
