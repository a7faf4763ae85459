#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace gyrus::io {

/// The vectors of some words or phrases. Letter case counts only between two spellings that a file
/// has, and an underscore is a space.
struct Lexicon {
  std::filesystem::path file;
  std::vector<std::string> dimensions;
  std::vector<std::string> types;  ///< per dimension, sorted; only norms have them
  std::map<std::string, std::vector<double>> vectors;

  /// Refuses, and names, the words that have no vector.
  void require(const std::set<std::string>& words) const;
};

/// Those of `words` that the file has. A .csv or .tsv is a table with a header and the words in its
/// first column. Anything else is the text of word2vec or GloVe, and is streamed.
Lexicon read_word_vectors(const std::filesystem::path& file, const std::set<std::string>& words);

/// From a table with the columns concept, feature, frequency and perhaps type. The dimensions are
/// the features that any of `words` has.
Lexicon read_feature_norms(const std::filesystem::path& file, const std::set<std::string>& words);

}  // namespace gyrus::io
