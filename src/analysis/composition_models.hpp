#pragma once

#include "gyrus/config/composition.hpp"
#include "gyrus/design/features.hpp"
#include "gyrus/io/lexicon.hpp"
#include "phrases.hpp"

namespace gyrus::analysis::composition {

/// One way of composing, applied to the fitted phrases.
struct Model {
  std::string name;
  design::Features features;  ///< a row per phrase
  std::vector<std::string> bands;
  std::vector<std::string> column_labels;
  /// Where the model has a weight to fit: its values, each with a band of its own.
  std::vector<double> grid;
  std::map<std::string, Indices> uniques;  ///< by the map's path, the columns that it tests
};

/// The vectors of all subjects' phrases.
class Vocabulary {
 public:
  /// Refuses a word or phrase without a vector, and a model that the phrases do not allow.
  Vocabulary(const config::Settings& settings, const std::vector<PhraseSet>& sets);

  [[nodiscard]] std::vector<Model> models(const PhraseSet& set) const;
  /// Both words and their product, in a band each; none if the study cannot have it.
  [[nodiscard]] std::optional<Model> product_model(const PhraseSet& set) const;

 private:
  [[nodiscard]] Model built_in(const std::string& name, const PhraseSet& set) const;

  bool type_bands_;
  bool has_product_ = false;
  std::vector<std::string> names_;  ///< of the built-in models
  io::Lexicon words_;
  std::map<std::string, io::Lexicon> own_;
};

}  // namespace gyrus::analysis::composition
