#include "gyrus/io/lexicon.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cell.hpp"
#include "file.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/io/lines.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::io {
namespace {

/// Finds the wanted words that an entry of a file stands for.
class WantedWords {
 public:
  explicit WantedWords(const std::set<std::string>& words) {
    for (const std::string& word : words) by_key_[key_of(word)].push_back(word);
  }

  [[nodiscard]] std::vector<std::string> like(std::string_view entry) const {
    const auto found = by_key_.find(key_of(entry));
    return found == by_key_.end() ? std::vector<std::string>() : found->second;
  }

  /// The first entry with the same spelling wins, and failing that the first that is alike.
  template <typename Cells>
  void offer(Lexicon& lexicon, std::string_view entry, const Cells& cells) {
    for (const std::string& word : like(entry)) {
      const bool first_exact = word == entry && exact_.insert(word).second;
      if (first_exact || !lexicon.vectors.contains(word))
        lexicon.vectors[word] = parse(lexicon, word, cells());
    }
  }

 private:
  static std::string key_of(std::string_view word) {
    std::string key = lower_case(word);
    std::ranges::replace(key, '_', ' ');
    return key;
  }

  /// The first cell is the word.
  static std::vector<double> parse(const Lexicon& lexicon, const std::string& word,
                                   const std::vector<std::string_view>& cells) {
    if (cells.size() != lexicon.dimensions.size() + 1) {
      refuse_file(lexicon.file, "'{}' has {} values, but the vectors have {}", word,
                  cells.size() - 1, lexicon.dimensions.size());
    }
    std::vector<double> values;
    for (const std::string_view cell : std::span(cells).subspan(1)) {
      values.push_back(cell_value(cell).value_or(NAN));
      if (std::isfinite(values.back())) continue;
      refuse_file(lexicon.file, "'{}' has '{}' in dimension '{}', which is not a finite number",
                  word, excerpt(cell), lexicon.dimensions[values.size() - 1]);
    }
    return values;
  }

  std::map<std::string, std::vector<std::string>> by_key_;
  std::set<std::string> exact_;
};

void read_table(Lexicon& lexicon, WantedWords& wanted) {
  const TextTable table = read_text_table(lexicon.file);
  lexicon.dimensions.assign(table.names.begin() + 1, table.names.end());
  for (Index row = 0; row < table.rows(); ++row) {
    wanted.offer(lexicon, table.columns[0][row], [&] {
      std::vector<std::string_view> cells;
      cells.reserve(table.columns.size());
      for (const auto& column : table.columns) cells.emplace_back(column[row]);
      return cells;
    });
  }
}

void read_text(Lexicon& lexicon, WantedWords& wanted) {
  for_each_line(lexicon.file, [&](std::string_view line, Index /*number*/) {
    if (lexicon.dimensions.empty()) {
      const std::vector<std::string_view> cells = split_at_blanks(line);
      // word2vec begins with the counts of its words and dimensions.
      if (cells.size() == 2 && std::ranges::all_of(cells, is_integer)) return;
      const bool is_header = std::ranges::none_of(cells, is_number);
      for (std::size_t i = 1; i < cells.size(); ++i)
        lexicon.dimensions.push_back(is_header ? std::string(cells[i]) : std::to_string(i - 1));
      if (is_header) return;
    }
    wanted.offer(lexicon, line.substr(0, line.find_first_of(" \t")),
                 [&] { return split_at_blanks(line); });
  });
}

}  // namespace

void Lexicon::require(const std::set<std::string>& words) const {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> missing;
  std::ranges::copy_if(words, std::back_inserter(missing),
                       [&](const std::string& word) { return !vectors.contains(word); });
  if (missing.empty()) return;
  const std::size_t named = std::min(most_named, missing.size());
  refuse_file(file, "has no vector for '{}'{}", fmt::join(std::span(missing).first(named), "', '"),
              named < missing.size() ? fmt::format(" and {} more", missing.size() - named) : "");
}

Lexicon read_word_vectors(const std::filesystem::path& file, const std::set<std::string>& words) {
  Lexicon lexicon{file};
  WantedWords wanted(words);
  const std::string extension = format_extension(file);
  (extension == ".csv" || extension == ".tsv" ? read_table : read_text)(lexicon, wanted);
  if (lexicon.dimensions.empty())
    refuse_file(file, "holds no vectors: a row is a word, then numbers");
  return lexicon;
}

Lexicon read_feature_norms(const std::filesystem::path& file, const std::set<std::string>& words) {
  const TextTable table = read_text_table(file);
  const std::vector<std::string>& concepts = table.column("concept");
  const std::vector<std::string>& features = table.column("feature");
  const std::vector<double> frequencies = table.numbers("frequency");
  const std::vector<std::string> types =
      table.has("type") ? table.column("type") : std::vector<std::string>(table.rows());

  const WantedWords wanted(words);
  std::map<std::pair<std::string, std::string>, std::map<std::string, double>> by_feature;
  for (Index row = 0; row < table.rows(); ++row) {
    for (const std::string& word : wanted.like(concepts[row])) {
      if (!(frequencies[row] > 0 && std::isfinite(frequencies[row])))
        refuse_file(file, "row {}: the frequency must be a number above 0", row + 1);
      // A type names a map, and so a file.
      std::string type = types[row].empty() ? "untyped" : lower_case(types[row]);
      std::ranges::replace_if(
          type, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      by_feature[{type, features[row]}][word] += frequencies[row];
    }
  }
  Lexicon lexicon{file};
  for (const auto& [feature, holders] : by_feature) {
    for (const auto& [word, frequency] : holders) {
      lexicon.vectors.try_emplace(word, by_feature.size()).first->second[lexicon.types.size()] =
          frequency;
    }
    lexicon.types.push_back(feature.first);
    lexicon.dimensions.push_back(feature.second);
  }
  return lexicon;
}

}  // namespace gyrus::io
