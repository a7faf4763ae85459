#include "publications.hpp"

#include <algorithm>
#include <utility>

namespace gyrus::analysis {
namespace {

using engine::Publication;
using engine::Records;
using engine::Unit;

/// A new unit's fold becomes its place in the whole, which tells whose it is.
void append_units(Publication& whole, const Publication& more) {
  const Index mark = std::ssize(whole.units);
  Indices folds;
  for (Unit unit : more.units) {
    folds.push_back(std::exchange(unit.address.fold, std::ssize(whole.units)));
    whole.units.push_back(unit);
  }
  whole.start = [mark, folds, earlier = whole.start, later = more.start](
                    Records& records, const engine::Output& output) {
    return [mark, folds, earlier = earlier ? earlier(records, output) : engine::Worker(),
            later = later(records, output)](Unit unit) {
      if (unit.address.fold < mark) return earlier(unit);
      unit.address.fold = folds[unit.address.fold - mark];
      later(unit);
    };
  };
}

}  // namespace

void append(Publication& whole, Publication more) {
  std::ranges::move(more.layout.datasets, std::back_inserter(whole.layout.datasets));
  std::ranges::move(more.layout.texts, std::back_inserter(whole.layout.texts));
  std::ranges::move(more.layout.maps, std::back_inserter(whole.layout.maps));
  whole.bytes = std::max(whole.bytes, more.bytes);
  if (!more.units.empty()) append_units(whole, more);
  if (!more.summarise) return;
  whole.summarise = [earlier = whole.summarise, later = more.summarise](Records& records) {
    engine::Summary summary = earlier ? earlier(records) : engine::Summary();
    engine::Summary added = later(records);
    std::ranges::move(added.figures, std::back_inserter(summary.figures));
    for (const std::string& note : added.notes) {
      if (std::ranges::count(summary.notes, note) == 0) summary.notes.push_back(note);
    }
    for (engine::Table& table : added.tables) {
      const auto same = std::ranges::find(summary.tables, table.name, &engine::Table::name);
      if (same == summary.tables.end()) {
        summary.tables.push_back(std::move(table));
      } else {
        std::ranges::move(table.rows, std::back_inserter(same->rows));
      }
    }
    return summary;
  };
}

}  // namespace gyrus::analysis
