#pragma once

#include "gyrus/core/shuffles.hpp"
#include "gyrus/design/folds.hpp"
#include "trials.hpp"

// What a subject's trials show, in an order that does not depend on that of the trials.
namespace gyrus::analysis::composition {

struct Phrase {
  std::string modifier;  ///< empty for a lone word
  std::string head;

  [[nodiscard]] bool is_lone() const { return modifier.empty(); }
  [[nodiscard]] std::string name() const { return is_lone() ? head : modifier + " " + head; }
  auto operator<=>(const Phrase&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// The repeats of one phrase at one level of the column `by`.
struct Item {
  Index phrase;
  Index level;  ///< 0 or 1; -1 for neither
  Range trials;

  auto operator<=>(const Item&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

struct PhraseSet {
  /// Those that the models are fitted to, shuffled so that a fold is a fair sample. Then the
  /// others.
  std::vector<Phrase> phrases;
  Index fitted = 0;
  std::vector<Item> items;  ///< by phrase

  /// They come first.
  [[nodiscard]] Index fitted_items() const;
  /// The fitted items at this level.
  [[nodiscard]] Indices items_at(Index level) const;
  /// The phrase of each trial that is fitted.
  [[nodiscard]] Indices phrase_of_trials() const;
  /// The fewest that any item has.
  [[nodiscard]] Index repeats() const;
  /// From a row per item to a row per phrase, which is the mean of its items'.
  [[nodiscard]] Matrix phrase_means(const Matrix& by_item) const;
  /// Of the levels of these items. Where a phrase has both, they move within it. All others move
  /// freely among themselves.
  [[nodiscard]] Shuffles relabelling(const Indices& of, const config::Settings& settings) const;
  auto operator<=>(const PhraseSet&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// The two values of the column `by` that are compared, or none without it.
std::vector<std::string> find_levels(const config::Settings& settings, const Trials& trials);

/// Sorts a subject's patterns by item, so that subjects who saw the same items in any order share
/// a design, and a phrase's repeats are neighbours.
PhraseSet sort_by_phrase(const config::Settings& settings, const std::vector<std::string>& levels,
                         const Trials& trials, design::PatternRecipe& recipe);

/// Over the fitted trials. Both kinds of fold hold out whole phrases.
std::vector<design::NestedSplit> phrase_folds(const config::Settings& settings,
                                              const PhraseSet& set);

}  // namespace gyrus::analysis::composition
