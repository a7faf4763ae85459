#include "phrases.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "gyrus/config/composition.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/random.hpp"
#include "sampling.hpp"

namespace gyrus::analysis::composition {
namespace {

constexpr Index fewest_phrases = 4;
constexpr Index fewest_per_level = 2;
constexpr std::size_t longest_level = 40;

/// Per trial.
std::vector<Phrase> read_phrases(const config::Composition& wanted, const io::TextTable& table) {
  const std::vector<std::string> heads = table.labels(wanted.head);
  const std::string column = wanted.modifier.value_or("modifier");
  const std::vector<std::string> modifiers = wanted.modifier || table.has(column)
                                                 ? table.labels(column)
                                                 : std::vector<std::string>(table.rows());
  std::vector<Phrase> phrases;
  for (Index row = 0; row < table.rows(); ++row) {
    if (heads[row].empty()) {
      refuse("{}: trial {} has no '{}'; a single word is a head with no modifier",
             table.file.string(), row + 1, wanted.head);
    }
    phrases.push_back({modifiers[row], heads[row]});
  }
  return phrases;
}

/// Beside phrases, lone words would let a model predict from the mere number of words.
bool fits_lone_words(const config::Composition& wanted, const std::vector<Phrase>& shown) {
  return wanted.single_words || std::ranges::all_of(shown, &Phrase::is_lone);
}

PhraseSet distinct_phrases(const config::Settings& settings, const std::vector<Phrase>& shown) {
  const std::set<Phrase> distinct(shown.begin(), shown.end());
  std::vector<Phrase> sorted(distinct.begin(), distinct.end());
  const bool all = fits_lone_words(*settings.composition, shown);
  const auto others = std::stable_partition(sorted.begin(), sorted.end(),
                                            [&](const Phrase& p) { return all || !p.is_lone(); });
  PhraseSet set{.fitted = others - sorted.begin()};
  Indices order = indices_in({0, std::ssize(sorted)});
  RandomStream(settings.seed, "phrase order").shuffle(std::span(order).first(set.fitted));
  for (const Index place : order) set.phrases.push_back(sorted[place]);
  return set;
}

void check_sizes(const PhraseSet& set, const std::vector<std::string>& levels,
                 const io::TextTable& table) {
  if (set.fitted < fewest_phrases) {
    refuse("{}: has {} distinct phrases, and the models need {}", table.file.string(), set.fitted,
           fewest_phrases);
  }
  for (Index level = 0; level < std::ssize(levels); ++level) {
    const Index count = std::ssize(set.items_at(level));
    const std::string& name = levels[level];
    if (name.empty() || name.size() > longest_level || name.starts_with('.') ||
        name.find_first_of("/\\") != std::string::npos) {
      refuse(
          "{}: the level '{}' names files, so it needs 1 to {} bytes, no slash and no leading dot",
          table.file.string(), name, longest_level);
    }
    if (count >= fewest_per_level) continue;
    refuse("{}: has {} phrases with the level '{}' of composition.by, and a comparison needs {}",
           table.file.string(), count, name, fewest_per_level);
  }
}

}  // namespace

Index PhraseSet::fitted_items() const {
  return std::ranges::lower_bound(items, fitted, {}, &Item::phrase) - items.begin();
}

Indices PhraseSet::items_at(Index level) const {
  Indices some = indices_in({0, fitted_items()});
  std::erase_if(some, [&](Index item) { return items[item].level != level; });
  return some;
}

Indices PhraseSet::phrase_of_trials() const {
  Indices of_trials;
  for (const Item& item : std::span(items).first(fitted_items()))
    of_trials.resize(item.trials.end, item.phrase);
  return of_trials;
}

Index PhraseSet::repeats() const {
  return std::ranges::min(items, {}, [](const Item& item) { return item.trials.size(); })
      .trials.size();
}

Matrix PhraseSet::phrase_means(const Matrix& by_item) const {
  if (items.size() == phrases.size()) return by_item;
  Matrix sums = Matrix::Zero(std::ssize(phrases), by_item.cols());
  Array counts = Array::Zero(sums.rows());
  for (Index item = 0; item < by_item.rows(); ++item) {
    sums.row(items[item].phrase) += by_item.row(item);
    ++counts[items[item].phrase];
  }
  return sums.array().colwise() / counts;
}

Shuffles PhraseSet::relabelling(const Indices& of, const config::Settings& settings) const {
  constexpr Index unmoved = 0;
  constexpr Index unpaired = 1;
  Indices levels_shown(phrases.size());
  for (const Index item : of) levels_shown[items[item].phrase] += items[item].level >= 0 ? 1 : 0;
  Indices levels;
  Indices strata;
  for (const Index item : of) {
    const Item& shown = items[item];
    const Index stratum = levels_shown[shown.phrase] > 1 ? 2 + shown.phrase : unpaired;
    levels.push_back(shown.level);
    strata.push_back(shown.level < 0 ? unmoved : stratum);
  }
  return {settings.seed, levels, strata, settings.draws};
}

std::vector<std::string> find_levels(const config::Settings& settings, const Trials& trials) {
  const config::Composition& wanted = *settings.composition;
  if (!wanted.by || !wanted.levels.empty()) return wanted.levels;
  const std::vector<std::string>& values = trials.table.column(*wanted.by);
  const std::vector<Phrase> shown = read_phrases(wanted, trials.table);
  const bool all = fits_lone_words(wanted, shown);
  std::set<std::string> found;
  for (Index row = 0; row < trials.count(); ++row) {
    if (!values[row].empty() && (all || !shown[row].is_lone())) found.insert(values[row]);
  }
  if (found.size() != 2) {
    refuse("{}: column '{}' has {} values, but two are compared; name them in composition.levels",
           trials.table.file.string(), *wanted.by, found.size());
  }
  return {found.begin(), found.end()};
}

PhraseSet sort_by_phrase(const config::Settings& settings, const std::vector<std::string>& levels,
                         const Trials& trials, design::PatternRecipe& recipe) {
  const config::Composition& wanted = *settings.composition;
  const std::vector<Phrase> shown = read_phrases(wanted, trials.table);
  PhraseSet set = distinct_phrases(settings, shown);
  std::map<Phrase, Index> numbers;
  for (const Phrase& phrase : set.phrases) numbers.emplace(phrase, numbers.size());

  const auto* const values = wanted.by ? &trials.table.column(*wanted.by) : nullptr;
  std::map<std::pair<Index, Index>, Indices> rows_by_item;
  for (const Index row : trials.by_repetition()) {
    const auto level = values != nullptr ? std::ranges::find(levels, (*values)[row]) : levels.end();
    rows_by_item[{numbers[shown[row]], level == levels.end() ? -1 : level - levels.begin()}]
        .push_back(row);
  }
  Indices order;
  for (const auto& [item, rows] : rows_by_item) {
    set.items.push_back(
        {item.first, item.second, Range{0, std::ssize(rows)}.shifted(std::ssize(order))});
    order.insert(order.end(), rows.begin(), rows.end());
  }
  check_sizes(set, levels, trials.table);

  const std::vector<Range> windows = recipe.windows;
  for (Index i = 0; i < std::ssize(windows); ++i) {
    const Index row = i % trials.count();
    recipe.windows[i] = windows[i - row + order[row]];
  }
  return set;
}

std::vector<design::NestedSplit> phrase_folds(const config::Settings& settings,
                                              const PhraseSet& set) {
  const Index outer = settings.cv.outer.count.value_or(0);
  const Index inner = settings.cv.inner.count.value_or(0);
  const Index training = set.fitted - ceil_div(set.fitted, outer);
  if (outer > set.fitted || inner > training || training - ceil_div(training, inner) < 2) {
    refuse("{}: {} phrases are too few for cv.outer = {} and cv.inner = {}", settings.file.string(),
           set.fitted, outer, inner);
  }
  const Indices phrase_of = set.phrase_of_trials();
  check_fold_rows(settings, outer, inner, std::ssize(phrase_of));
  const auto to_trials = [&](design::Split& split) {
    for (Indices* phrases : {&split.fit, &split.held_out}) {
      Indices trials = indices_in({0, std::ssize(phrase_of)});
      std::erase_if(trials,
                    [&](Index t) { return !std::ranges::binary_search(*phrases, phrase_of[t]); });
      *phrases = std::move(trials);
    }
  };
  std::vector<design::NestedSplit> folds =
      design::make_nested_splits({{0, set.fitted}}, {outer}, {inner});
  for (design::NestedSplit& fold : folds) {
    to_trials(fold.outer);
    std::ranges::for_each(fold.inner, to_trials);
  }
  return folds;
}

}  // namespace gyrus::analysis::composition
