#include "gyrus/analysis/cooccur.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/io/lines.hpp"
#include "gyrus/io/table.hpp"
#include "gyrus/semantics/cooccurrence.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using semantics::Forms;

constexpr Index most_cells = 20'000'000;
constexpr Index widest_window = 1000;

std::vector<Forms> read_forms(const fs::path& file) {
  std::vector<Forms> entries;
  std::set<std::string> names;
  io::for_each_line(file, [&](std::string_view line, Index number) {
    const std::vector<std::string_view> forms = semantics::tokens_of(line);
    if (forms.empty()) refuse("{}: line {} holds no word", file.string(), number);
    if (!names.emplace(forms.front()).second)
      refuse("{}: line {} repeats '{}'", file.string(), number, forms.front());
    entries.emplace_back(forms.begin(), forms.end());
  });
  if (entries.empty()) refuse("{}: holds no words", file.string());
  return entries;
}

/// Takes the count off the end of an n-gram's line.
double take_count(std::string_view& line, const fs::path& file, Index number) {
  const std::size_t start = line.find_last_of(" \t") + 1;
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(line.begin() + start, line.end(), count);
  if (start == 0 || error != std::errc() || end != line.end())
    refuse("{}: line {} is not some words and then a count", file.string(), number);
  line = line.substr(0, start);
  return static_cast<double>(count);
}

}  // namespace

void cooccur(const Cooccurrence& wanted, const fs::path& table) {
  if (wanted.window < 1 || wanted.window > widest_window)
    refuse("cooccur: --window must be from 1 to {}", widest_window);
  if (table.extension() != ".tsv" || fs::exists(table) ||
      !fs::is_directory(fs::absolute(table).parent_path()))
    refuse("{}: --out must be a new .tsv file in a folder that exists", table.string());
  const std::vector<Forms> words = read_forms(wanted.words);
  const std::vector<Forms> seeds = read_forms(wanted.seeds);
  if (std::ssize(words) * std::ssize(seeds) > most_cells)
    refuse("cooccur: {} words x {} seeds pass the limit of {}", words.size(), seeds.size(),
           most_cells);

  semantics::Cooccurrences counter(words, seeds, wanted.window);
  io::for_each_line(wanted.corpus, [&](std::string_view line, Index number) {
    const double weight = wanted.ngrams ? take_count(line, wanted.corpus, number) : 1;
    counter.add(line, weight);
  });

  std::vector<std::string> header{"word"};
  for (const Forms& seed : seeds) header.push_back(seed.front());
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> unseen;
  for (const Forms& word : words) {
    const RowVector counts = counter.counts().row(std::ssize(rows));
    if (counts.isZero()) unseen.push_back(word.front());
    rows.push_back({word.front()});
    for (const double value : wanted.counts ? counts : counts.normalized())
      rows.back().push_back(fmt::to_string(value));
  }
  if (!unseen.empty()) {
    refuse("{}: has no seed near '{}', which would have no vector", wanted.corpus.string(),
           fmt::join(unseen, "', '"));
  }
  io::write_table(table, header, rows);
}

}  // namespace gyrus::analysis
