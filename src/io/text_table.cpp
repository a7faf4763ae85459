#include "gyrus/io/text_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "cell.hpp"
#include "file.hpp"
#include "gyrus/core/nearest.hpp"
#include "number_style.hpp"

namespace gyrus::io {

bool TextTable::has(const std::string& name) const {
  return std::ranges::count(names, name_key(name), name_key) > 0;
}

const std::vector<std::string>& TextTable::column(const std::string& name) const {
  // Of two columns that are named alike, the exact spelling picks one.
  if (std::ranges::count(names, name) == 1)
    return columns[std::ranges::find(names, name) - names.begin()];
  const Index matches = std::ranges::count(names, name_key(name), name_key);
  if (matches == 0) {
    refuse_file(file, "has no column '{}'; the nearest is '{}'", name,
                excerpt(nearest_name(name, names)));
  }
  if (matches > 1) refuse_file(file, "has several columns named '{}'", name);
  return columns[std::ranges::find(names, name_key(name), name_key) - names.begin()];
}

std::vector<std::string> TextTable::labels(const std::string& name) const {
  std::vector<std::string> cells = column(name);
  std::map<std::string, std::map<std::string, Index>> spellings;
  for (std::string& cell : cells) {
    if ((cell.ends_with(".0") || cell.ends_with(",0")) &&
        is_integer(std::string_view(cell).substr(0, cell.size() - 2)))
      cell.resize(cell.size() - 2);
    ++spellings[lower_case(cell)][cell];
  }
  for (std::string& cell : cells) {
    const auto& counts = spellings[lower_case(cell)];
    const auto usual =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (usual->first != cell && usual->second < 3 * counts.at(cell)) {
      refuse_file(file,
                  "column '{}' has '{}' and '{}', which may be one label or two; spell them alike, "
                  "or make them differ by more than case",
                  name, excerpt(usual->first), excerpt(cell));
    }
    cell = usual->first;
  }
  return cells;
}

std::vector<double> TextTable::numbers(const std::string& name) const {
  const std::vector<std::string>& cells = column(name);
  NumberStyle style("row");
  NumberHabits all_habits = habits;
  for (Index row = 0; row < std::ssize(cells); ++row) {
    if (is_text(cells[row]))
      refuse_file(file, "row {}, column '{}': '{}' is not a number", row + 1, name,
                  excerpt(cells[row]));
    style.note(cells[row], row + 1);
    note_habits(cells[row], all_habits);
  }
  style.settle(file, all_habits);
  std::vector<double> values;
  values.reserve(cells.size());
  for (const std::string& cell : cells) values.push_back(style.value(cell).value_or(NAN));
  return values;
}

}  // namespace gyrus::io
