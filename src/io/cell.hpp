#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the text of one table cell means.
namespace gyrus::io {

/// Without spaces, tabs and no-break spaces at its ends.
std::string_view trimmed(std::string_view text);

/// Empty, NA, n/a, NaN and the like.
bool is_missing(std::string_view cell);

/// A number with a decimal point or comma, TRUE or FALSE; NaN if missing; empty if it is text.
std::optional<double> cell_value(std::string_view cell);

inline bool is_text(std::string_view cell) {
  return !cell_value(cell);
}

inline bool is_number(std::string_view cell) {
  return !is_text(cell) && !is_missing(cell);
}

/// Digits alone, with an optional minus sign.
bool is_integer(std::string_view cell);

/// Whether the comma of a number such as 1,234 might group thousands.
bool might_group_thousands(std::string_view number);

/// A column's name as it is compared: case and extra spaces do not count.
std::string name_key(std::string_view name);

/// Shortened and on one line, for a message.
std::string excerpt(std::string_view cell, std::size_t length = 60);

}  // namespace gyrus::io
