#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// What a table's cells show of how its numbers are written.
struct NumberHabits {
  bool decimal_comma = false;
  char thousands_mark = 0;
};

/// A whole table with a header, as text. Names match without regard to case.
struct TextTable {
  std::filesystem::path file;
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> columns;
  NumberHabits habits;

  [[nodiscard]] Index rows() const { return std::ssize(columns.front()); }
  [[nodiscard]] bool has(const std::string& name) const;
  /// Refuses a name that the table lacks, and offers the nearest.
  [[nodiscard]] const std::vector<std::string>& column(const std::string& name) const;
  /// A column of items or classes. 2.0 is 2, and a rare spelling in another letter case is the
  /// usual one. Refuses two such spellings that are both common.
  [[nodiscard]] std::vector<std::string> labels(const std::string& name) const;
  /// NaN where a value is missing. Refuses text.
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
};

/// An empty cell and BIDS's "n/a" both read as "". An unnamed index of text is the column "item".
TextTable read_text_table(const std::filesystem::path& file);

}  // namespace gyrus::io
