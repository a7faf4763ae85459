#pragma once

#include <set>

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

/// The keys of [composition] and [buffet]. docs/composition.md describes each.
struct Composition {
  std::optional<std::filesystem::path> vectors;
  std::optional<std::filesystem::path> norms;
  bool type_bands = false;
  std::map<std::string, std::filesystem::path> phrase_vectors;  ///< by the model's name

  std::optional<std::string> modifier;  ///< empty: the column "modifier", if there is one
  std::string head = "head";
  std::optional<std::string> by;
  std::vector<std::string> levels;  ///< of that column: two, or empty if it has only two

  std::vector<std::string> models;  ///< empty: the basic ones that the phrases allow
  bool single_words = false;
  bool maps = true;
  bool pairs = true;
  bool product = true;
  bool two_vs_two = false;
  std::optional<bool> in_sample;  ///< empty: for each model that is narrow enough
  std::optional<Index> stable_voxels;
  std::set<std::string> likeness;
  Index chains = 4;
  Index sweeps = 1000;
};

/// The model in which the product is tested beside both words.
inline constexpr const char* product_model = "words_and_product";

}  // namespace gyrus::config
