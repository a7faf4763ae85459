#pragma once

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

/// docs/regions.md describes each key.
struct Regions {
  PathPattern atlas;
  std::optional<PathPattern> names;

  /// Only then does the atlas apply to a group's maps.
  [[nodiscard]] bool is_shared() const { return atlas.text.find("{subject}") == std::string::npos; }
};

}  // namespace gyrus::config
