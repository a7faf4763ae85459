#pragma once

#include "band_columns.hpp"
#include "gyrus/design/features.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// One subject's feature spaces, delayed.
struct Bands {
  design::Features features;
  /// Per band, its columns' names before delays. Where a format has none, their numbers from 0.
  std::vector<std::vector<std::string>> column_names;
  double kept_bytes = 0;  ///< of the columns from which each fold learns principal components
};

/// The patterns of all the files that the bands are read from.
std::vector<config::PathPattern> band_files(const config::Settings& settings);

/// Per subject, the number of its design in order of appearance. Subjects share one if their runs
/// agree and their files have the same contents.
Indices number_designs(const config::Settings& settings, const std::vector<Subject>& subjects);

/// A row per sample, before principal components and delays.
Columns read_band(const config::Settings& settings, const config::Band& band,
                  const Subject& subject);

Bands read_bands(const config::Settings& settings, const Subject& subject);

/// Those of a band's columns that a term names: one, or all the indicators of a category.
Indices columns_named(const config::Settings& settings, const config::Unique& unique,
                      const config::Term& term, const std::vector<std::string>& given);

/// The delayed columns that `terms` name, ascending.
Indices columns_of(const config::Settings& settings, const Bands& bands,
                   const config::Unique& unique);

/// "band:column@delay" for each delayed column.
std::vector<std::string> column_labels(const config::Settings& settings, const Bands& bands);

}  // namespace gyrus::analysis
