#pragma once

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

struct NamedPath {
  std::string name;
  PathPattern file;
};

/// docs/rsa.md describes each key.
struct Rsa {
  // What was measured, where it is not data.responses.
  std::vector<NamedPath> rdms;  ///< per region; a lone one has no name
  std::optional<PathPattern> rdm_items;
  std::optional<PathPattern> triplets;
  std::optional<PathPattern> ratings;

  // Where, in the responses.
  std::optional<PathPattern> atlas, atlas_names;
  std::vector<NamedPath> regions;
  std::optional<double> searchlight;  ///< its radius in millimetres

  // The models.
  std::optional<PathPattern> models;
  std::optional<PathPattern> model_rdms, model_names;
  std::optional<PathPattern> model_ratings;
  std::optional<PathPattern> model_triplets;
  std::vector<std::string> columns;  ///< of ratings; empty: all that hold numbers
  std::optional<PathPattern> items;

  std::string distance, model_distance, noise, compare;
  bool classical = true;
  bool encoding = false;
  std::optional<Index> projection;  ///< 0: as many dimensions as the lemma asks for
  bool voxel_scores = true;
  std::vector<std::string> control;
  std::vector<std::string> group_by;

  std::optional<std::string> split;  ///< a column
  std::optional<double> test_share;
  Index bootstrap = 0;
  bool resample_items = true;
  bool resample_subjects = true;

  [[nodiscard]] bool has_responses() const { return rdms.empty() && !triplets && !ratings; }
};

}  // namespace gyrus::config
