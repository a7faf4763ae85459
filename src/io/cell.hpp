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

/// A number with a decimal point or comma and perhaps grouped thousands, or TRUE or FALSE; NaN if
/// missing; empty if it is text. A lone mark is taken as the decimal one.
std::optional<double> cell_value(std::string_view cell);

inline bool is_text(std::string_view cell) {
  return !cell_value(cell);
}

inline bool is_number(std::string_view cell) {
  return !is_text(cell) && !is_missing(cell);
}

/// Digits alone, with an optional minus sign.
bool is_integer(std::string_view cell);

/// Whether the lone mark of a number such as 1,234 might group thousands.
bool might_group_thousands(std::string_view number, char mark);

/// The comma or point that is sure to group a number's thousands, as in 1,234.5; else 0.
char thousands_mark(std::string_view number);

/// A name as it is compared: case and extra spaces do not count, and an underscore is a space.
std::string name_key(std::string_view name);

/// Shortened and on one line, for a message.
std::string excerpt(std::string_view cell, std::size_t length = 60);

}  // namespace gyrus::io
