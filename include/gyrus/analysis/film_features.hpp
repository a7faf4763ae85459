#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::analysis {

struct FilmFeatures {
  std::filesystem::path film;
  std::vector<std::string> bands;  ///< of "colour", "motion" and "sound"; empty: all that it has
  std::optional<double> tr;        ///< seconds a row; empty: a frame
  Index height = 96;               ///< in pixels, at which pictures are measured
};

/// Writes the bands, and bands.toml that names them, to a new or empty folder. Returns a line that
/// says what it wrote.
std::string write_film_features(const FilmFeatures& wanted, const std::filesystem::path& folder);

}  // namespace gyrus::analysis
