#include "gyrus/io/text_table.hpp"

#include <algorithm>

#include "cell.hpp"
#include "file.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::io {

bool TextTable::has(const std::string& name) const {
  return std::ranges::count(names, name_key(name), name_key) > 0;
}

const std::vector<std::string>& TextTable::column(const std::string& name) const {
  const Index matches = std::ranges::count(names, name_key(name), name_key);
  if (matches == 0) {
    refuse_file(file, "has no column '{}'; the nearest is '{}'", name,
                excerpt(nearest_name(name, names)));
  }
  if (matches > 1) refuse_file(file, "has several columns named '{}'", name);
  return columns[std::ranges::find(names, name_key(name), name_key) - names.begin()];
}

std::vector<double> TextTable::numbers(const std::string& name) const {
  std::vector<double> values;
  for (const std::string& cell : column(name)) {
    const auto value = cell_value(cell);
    if (!value) {
      refuse_file(file, "row {}, column '{}': '{}' is not a number", values.size() + 1, name,
                  excerpt(cell));
    }
    values.push_back(*value);
  }
  return values;
}

}  // namespace gyrus::io
