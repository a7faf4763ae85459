#pragma once

#include <filesystem>

#include "gyrus/core/range.hpp"

namespace gyrus::analysis {

/// Word vectors whose dimensions are seed words, as in Mitchell et al. (2008).
struct Cooccurrence {
  std::filesystem::path corpus;
  std::filesystem::path words;  ///< a line per word: its name, then any other forms
  std::filesystem::path seeds;  ///< likewise
  Index window = 5;
  bool ngrams = false;  ///< each line of the corpus ends with its count
  bool counts = false;  ///< leave the rows unscaled, instead of at unit length
};

/// Writes a table with a row per word and a column per seed.
void cooccur(const Cooccurrence& wanted, const std::filesystem::path& table);

}  // namespace gyrus::analysis
