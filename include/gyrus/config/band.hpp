#pragma once

#include "gyrus/config/settings.hpp"
#include "gyrus/design/resampling.hpp"

namespace gyrus::config {

/// When the rows of a band's file hold. Times are in seconds.
struct BandClock {
  std::optional<double> rate;  ///< rows per second; else columns give the times
  std::string onset;
  std::optional<std::string> offset, duration, run;
  std::vector<PathPattern> tables;  ///< that hold those columns, if the band's own files do not
  double start = 0;                 ///< of this clock, on that of the events
  bool partial = false;             ///< rows at a rate need not end with their run
};

struct Average {
  std::string name;
  std::vector<std::string> columns;  ///< names and patterns
};

enum class Missing { refuse, zero, mean };

/// How a band's files become features. docs/features.md describes each key.
struct BandRecipe {
  std::vector<std::string> categories;
  std::string separator;  ///< between several categories in one cell
  std::vector<Average> averages;
  std::map<std::string, double> codes;  ///< numbers for words, by their lower case
  Missing missing = Missing::refuse;
  std::optional<BandClock> clock;  ///< without it, a row is a sample
  design::Resampling resampling = design::Resampling::overlap;
  std::optional<Index> components;  ///< principal ones
  std::optional<Index> projection;  ///< random dimensions
  bool is_events = false;           ///< the files are those of a BIDS folder
};

}  // namespace gyrus::config
