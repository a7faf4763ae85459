#include "composition_models.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gyrus/core/error.hpp"
#include "gyrus/semantics/composition.hpp"

namespace gyrus::analysis::composition {
namespace {

// Ties in the search go to the first value, which is the plainest model.
const std::vector<double> modifier_weights{0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9, 0, 1};
const std::vector<double> dilation_factors{1, 1.5, 2, 3, 4, 6, 8, 12, 16};

/// A row per fitted phrase, and zeros where its text is empty.
template <typename Text>
Matrix look_up(const io::Lexicon& lexicon, const PhraseSet& set, Text text_of) {
  Matrix rows = Matrix::Zero(set.fitted, std::ssize(lexicon.dimensions));
  for (Index row = 0; row < rows.rows(); ++row) {
    const std::string text = std::invoke(text_of, set.phrases[row]);
    if (!text.empty()) rows.row(row) = RowVector::Map(lexicon.vectors.at(text).data(), rows.cols());
  }
  return rows;
}

semantics::Constituents constituents(const io::Lexicon& lexicon, const PhraseSet& set) {
  Indices lone = indices_in({0, set.fitted});
  std::erase_if(lone, [&](Index phrase) { return !set.phrases[phrase].is_lone(); });
  return {look_up(lexicon, set, &Phrase::modifier), look_up(lexicon, set, &Phrase::head), lone};
}

/// Returns its columns.
Range add_band(Model& model, const std::string& name, const MatrixRef& values) {
  Matrix& all = model.features.values;
  const Range columns = Range{0, values.cols()}.shifted(all.cols());
  all.conservativeResize(values.rows(), columns.end);
  all.rightCols(columns.size()) = values;
  model.features.bands.push_back(columns);
  model.bands.push_back(name);
  return columns;
}

/// `role` tells the parts of a model apart, and is empty if it has one.
void add_part(Model& model, const std::string& role, const Matrix& values,
              const io::Lexicon& lexicon, bool by_type = false) {
  for (const std::string& dimension : lexicon.dimensions)
    model.column_labels.push_back(role.empty() ? dimension : fmt::format("{}:{}", role, dimension));
  if (!by_type) {
    add_band(model, role.empty() ? model.name : role, values);
    return;
  }
  for (Index first = 0; first < values.cols();) {
    const std::string& type = lexicon.types[first];
    const Index count = std::ranges::count(lexicon.types, type);
    const Range columns = add_band(model, role.empty() ? type : fmt::format("{}-{}", role, type),
                                   values.middleCols(first, count));
    std::ranges::copy(
        indices_in(columns),
        std::back_inserter(model.uniques["models/" + model.name + "/unique/" + type]));
    first += count;
  }
}

}  // namespace

Vocabulary::Vocabulary(const config::Settings& settings, const std::vector<PhraseSet>& sets)
    : type_bands_(settings.composition->type_bands), names_(settings.composition->models) {
  const config::Composition& wanted = *settings.composition;
  std::set<std::string> words;
  std::set<std::string> phrases;
  bool has_modifiers = true;
  for (const PhraseSet& set : sets) {
    const auto fitted = std::span(set.phrases).first(set.fitted);
    has_modifiers = has_modifiers && !std::ranges::all_of(fitted, &Phrase::is_lone);
    for (const Phrase& phrase : fitted) {
      words.insert({phrase.modifier, phrase.head});
      phrases.insert(phrase.name());
    }
  }
  words.erase("");
  for (const auto& [name, file] : wanted.phrase_vectors)
    (own_[name] = io::read_word_vectors(file, phrases)).require(phrases);
  if (wanted.vectors) {
    words_ = io::read_word_vectors(*wanted.vectors, words);
  } else if (wanted.norms) {
    words_ = io::read_feature_norms(*wanted.norms, words);
  } else {
    return;
  }
  words_.require(words);

  has_product_ = wanted.product && has_modifiers;
  if (names_.empty() && has_modifiers) names_ = {"modifier", "head", "additive", "multiplicative"};
  if (names_.empty()) names_ = {"head"};
  for (const std::string& name : names_) {
    if (has_modifiers || name == "head") continue;
    refuse("{}: the model \"{}\" needs modifiers, but the trials have none in the column '{}'",
           settings.file.string(), name, wanted.modifier.value_or("modifier"));
  }
}

Model Vocabulary::built_in(const std::string& name, const PhraseSet& set) const {
  const semantics::Constituents words = constituents(words_, set);
  Model model{name};
  const auto add = [&](const Matrix& values, const std::string& role = "") {
    add_part(model, role, values, words_, type_bands_);
  };
  const auto add_grid = [&](const std::vector<double>& grid, auto compose) {
    model.grid = grid;
    model.column_labels = words_.dimensions;
    for (const double value : grid) add_band(model, fmt::to_string(value), compose(words, value));
  };
  if (name == "modifier") add(semantics::weighted_sum(words, 1));
  if (name == "head") add(words.heads);
  if (name == "additive") add(words.modifiers + words.heads);
  if (name == "multiplicative") add(semantics::product(words));
  if (name == "weighted") add_grid(modifier_weights, semantics::weighted_sum);
  if (name == "dilation") add_grid(dilation_factors, semantics::dilation);
  if (name == "concatenation") {
    add(words.modifiers, "modifier");
    add(words.heads, "head");
  }
  return model;
}

std::vector<Model> Vocabulary::models(const PhraseSet& set) const {
  std::vector<Model> models;
  models.reserve(names_.size());
  for (const std::string& name : names_) models.push_back(built_in(name, set));
  for (const auto& [name, lexicon] : own_)
    add_part(models.emplace_back(Model{name}), "", look_up(lexicon, set, &Phrase::name), lexicon);
  return models;
}

std::optional<Model> Vocabulary::product_model(const PhraseSet& set) const {
  if (!has_product_) return std::nullopt;
  const semantics::Constituents words = constituents(words_, set);
  Model model{config::product_model};
  add_part(model, "modifier", words.modifiers, words_);
  add_part(model, "head", words.heads, words_);
  add_part(model, "product", words.modifiers.cwiseProduct(words.heads), words_);
  model.uniques["unique/product"] = indices_in(model.features.bands.back());
  if (!words.lone_words.empty()) {
    // Or the product, which is zero for a lone word, would be credited with the number of words.
    Vector is_lone = Vector::Zero(set.fitted);
    is_lone(words.lone_words).setOnes();
    add_band(model, "lone", is_lone);
    model.column_labels.emplace_back("lone");
  }
  return model;
}

}  // namespace gyrus::analysis::composition
