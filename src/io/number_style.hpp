#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "gyrus/core/range.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::io {

/// Adds what any cell of a table, used or not, shows of how its numbers are written.
void note_habits(std::string_view cell, NumberHabits& habits);

/// Settles 1,234 and 1.234 among some numbers of a table, if the table leaves no doubt.
class NumberStyle {
 public:
  /// `unit` is what positions count, for messages: "line" or "row".
  explicit NumberStyle(const char* unit) : unit_(unit) {}

  void note(std::string_view number, Index position);
  /// After the last note. Refuses where a guess could be wrong.
  void settle(const std::filesystem::path& file, NumberHabits habits);
  /// As cell_value, in the settled style.
  [[nodiscard]] std::optional<double> value(std::string_view cell) const;

 private:
  /// Where a mark was first seen, or empty.
  struct Uses {
    std::string decimal;
    std::string doubtful;
  };

  const char* unit_;
  Uses point_;
  Uses comma_;
  char thousands_mark_ = 0;
};

}  // namespace gyrus::io
