#pragma once

#include "gyrus/stats/remainder.hpp"
#include "mapping_study.hpp"

// The features that a variant tests, and its draws of them.
namespace gyrus::analysis::mapping {

/// Some features, ready to have one map's columns remade.
struct Redrawing {
  Redrawing(const Study& study, const Cohort& cohort, design::Features given, Index map);
  Redrawing(const Redrawing&) = delete;

  design::Features features;
  stats::Contrast contrast;
  stats::Remainder remainder;
};

/// The cohort's own, but in a calibration the map's columns mean nothing.
design::Features features_of(const Study& study, const Cohort& cohort, Index variant);

}  // namespace gyrus::analysis::mapping
