#include "publications.hpp"

#include <algorithm>

namespace gyrus::analysis {
namespace {

using engine::Publication;
using engine::Records;
using engine::Unit;

/// The new units get a fold that no earlier one has, which tells whose they are.
void append_units(Publication& whole, const Publication& more) {
  const Index mark = std::ssize(whole.units);
  for (Unit unit : more.units) {
    unit.address.fold = mark;
    whole.units.push_back(unit);
  }
  whole.start = [mark, earlier = whole.start, later = more.start](Records& records,
                                                                  const engine::Output& output) {
    return [mark, earlier = earlier ? earlier(records, output) : engine::Worker(),
            later = later(records, output)](Unit unit) {
      if (unit.address.fold != mark) return earlier(unit);
      unit.address.fold = -1;
      later(unit);
    };
  };
}

}  // namespace

void append(Publication& whole, Publication more) {
  std::ranges::move(more.layout.datasets, std::back_inserter(whole.layout.datasets));
  std::ranges::move(more.layout.texts, std::back_inserter(whole.layout.texts));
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
    return summary;
  };
}

}  // namespace gyrus::analysis
