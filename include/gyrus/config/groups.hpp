#pragma once

#include "gyrus/config/settings.hpp"

// docs/groups.md describes each key.
namespace gyrus::config {

/// One test between subjects. With neither `compare` nor `covariate`, it is of their mean.
struct GroupTest {
  std::string name;
  std::vector<std::string> maps;    ///< empty: all
  std::vector<std::string> paired;  ///< none, or two maps whose difference is tested
  std::optional<bool> two_sided;    ///< empty: as in Groups

  // Columns of the participants table.
  std::optional<std::string> compare;
  std::vector<std::string> levels;  ///< of `compare`: the first less the second; empty: sorted
  std::optional<std::string> covariate;
  std::vector<std::string> nuisance;
  std::optional<std::string> blocks;
  std::optional<std::string> families;
  std::map<std::string, std::vector<std::string>> where;
};

/// A map of the group analysis: a file per subject, or one with a row or volume for each.
struct MapStack {
  std::string name;
  PathPattern file;
};

struct Groups {
  std::optional<std::filesystem::path> participants;
  std::string id = "participant_id";
  double coverage = 0.5;
  bool two_sided = true;
  std::vector<GroupTest> tests;
  Indices at_least;  ///< for ridge maps: each k of "in at least k subjects"

  // Of the group analysis.
  std::vector<MapStack> stacks;
  std::optional<bool> zero_is_missing;
};

}  // namespace gyrus::config
