#pragma once

#include "gyrus/io/space.hpp"

// A folder of maps as a BIDS derivative.
namespace gyrus::io {

struct MapEntry;

struct MapName {
  std::string subject;  ///< or "group"
  std::string map;      ///< such as "unique/social"
  std::string measure;  ///< such as "p_fwer"
};

/// Writes sub-01_contrast-uniqueSocial_stat-pFwer_statmap in the space's format, with a JSON
/// sidecar. A space without a geometry has no files.
void write_map_files(const std::filesystem::path& folder, const MapName& name, const Space& space,
                     std::span<const float> values, float outside);

/// Adds dataset_description.json to a folder that holds maps.
void describe_maps(const std::filesystem::path& folder);

/// Refuses, as faults of `config`, maps that would share a file's name or make one too long.
void check_map_names(const std::vector<MapEntry>& maps, const std::filesystem::path& config);

}  // namespace gyrus::io
