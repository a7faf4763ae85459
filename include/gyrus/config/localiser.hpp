#pragma once

#include "gyrus/config/settings.hpp"

// docs/contrast.md describes each key.
namespace gyrus::config {

struct NamedContrast {
  std::string name;
  std::map<std::string, double> weights;  ///< by condition; none is zero
};

/// In each parcel, the voxels that a contrast favours in some runs. Every limit given holds.
struct FunctionalRegions {
  std::string name;
  Index contrast = 0;
  std::optional<PathPattern> parcels;  ///< empty: the mask is one
  std::optional<PathPattern> names;
  std::optional<double> top;  ///< a share of the parcel
  std::optional<Index> voxels;
  std::optional<double> threshold;  ///< of z
  Indices runs;                     ///< from 0; empty: all but the one that is measured
};

struct Localiser {
  std::optional<std::string> condition;  ///< a column of the events
  std::optional<std::string> amplitude;  ///< likewise
  std::optional<double> duration;        ///< of events that have none
  std::vector<std::string> ignore;
  std::optional<double> slice_time;  ///< seconds from a volume's start to when it counts as taken
  bool whitens = true;
  std::vector<NamedContrast> contrasts;  ///< sorted by name
  std::vector<FunctionalRegions> regions;
};

}  // namespace gyrus::config
