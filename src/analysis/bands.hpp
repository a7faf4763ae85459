#pragma once

#include "gyrus/design/features.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// One subject's feature spaces, delayed.
struct Bands {
  design::Features features;
  /// Per band, its columns' names before delays. Where a format has none, their numbers from 0.
  std::vector<std::vector<std::string>> column_names;
};

/// The files that a subject's design is read from.
std::vector<std::filesystem::path> design_files(const config::Settings& settings,
                                                const std::string& subject);

Bands read_bands(const config::Settings& settings, const Subject& subject);

/// The delayed columns that `terms` name, ascending.
Indices columns_of(const config::Settings& settings, const Bands& bands,
                   const config::Unique& unique);

/// "band:column@delay" for each delayed column.
std::vector<std::string> column_labels(const config::Settings& settings, const Bands& bands);

}  // namespace gyrus::analysis
