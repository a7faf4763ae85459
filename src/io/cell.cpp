#include "cell.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <limits>

#include "gyrus/core/nearest.hpp"

namespace gyrus::io {
namespace {

constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view minus_sign = "\u2212";
constexpr std::array<std::string_view, 5> group_marks{",", ".", no_break_space, "\u202f", "'"};

std::optional<double> parse_whole(std::string_view text, char decimal_mark) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars_advanced(
      text.data(), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// One to three digits, then groups of three after each `mark`, then perhaps a fraction.
bool is_grouped(std::string_view number, std::string_view mark) {
  const std::size_t first = number.find(mark);
  if (first > 3 || !all_digits(number.substr(0, first)) || number[0] == '0') return false;
  for (number.remove_prefix(first); number.starts_with(mark);
       number.remove_prefix(mark.size() + 3)) {
    if (number.size() < mark.size() + 3 || !all_digits(number.substr(mark.size(), 3))) return false;
  }
  return number.empty() || ((number[0] == '.' || number[0] == ',') && all_digits(number.substr(1)));
}

std::string_view unsigned_part(std::string_view number) {
  if (number.starts_with(minus_sign)) return number.substr(minus_sign.size());
  return number.substr(number.starts_with('-') || number.starts_with('+') ? 1 : 0);
}

std::optional<double> parse_number(std::string_view text) {
  if (const auto value = parse_whole(text, '.')) return value;
  // A comma at either end is a separator, not a decimal mark.
  if (text.starts_with(',') || text.ends_with(',')) return std::nullopt;
  if (const auto value = parse_whole(text, ',')) return value;
  for (const std::string_view mark : group_marks) {
    if (!is_grouped(unsigned_part(text), mark)) continue;
    const std::string plain = boost::erase_all_copy(std::string(text), mark);
    return parse_whole(plain, plain.find(',') == std::string::npos ? '.' : ',');
  }
  return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    if (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
    if (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
    if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
    if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  }
  return text;
}

bool is_missing(std::string_view cell) {
  constexpr std::array spellings{"", "na", "n/a", "nan", "#n/a", "<na>", "null"};
  return cell.size() <= 4 &&
         std::find(spellings.begin(), spellings.end(), lower_case(cell)) != spellings.end();
}

std::optional<double> cell_value(std::string_view cell) {
  if (const auto value = parse_number(cell)) return value;
  if (is_missing(cell)) return std::numeric_limits<double>::quiet_NaN();
  for (const auto& [sign, factor] : {std::pair{std::string_view("+"), 1}, {minus_sign, -1}}) {
    if (!cell.starts_with(sign) || cell.substr(sign.size()).starts_with('-')) continue;
    if (const auto value = parse_number(cell.substr(sign.size()))) return factor * *value;
  }
  const std::string word = lower_case(cell.substr(0, 6));
  if (word == "true") return 1;
  if (word == "false") return 0;
  return std::nullopt;
}

bool is_integer(std::string_view cell) {
  return all_digits(cell.substr(cell.starts_with('-') ? 1 : 0));
}

bool might_group_thousands(std::string_view number, char mark) {
  number = unsigned_part(number);
  return number.size() >= 5 && number.size() <= 7 && number[number.size() - 4] == mark &&
         is_grouped(number, {&mark, 1});
}

char thousands_mark(std::string_view number) {
  for (const char mark : {',', '.'}) {
    if (is_grouped(unsigned_part(number), {&mark, 1}) && !might_group_thousands(number, mark))
      return mark;
  }
  return 0;
}

std::string name_key(std::string_view name) {
  std::string key = lower_case(trimmed(name));
  std::ranges::replace(key, '_', ' ');
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  key.erase(std::unique(key.begin(), key.end(), both_spaces), key.end());
  return key;
}

std::string excerpt(std::string_view cell, std::size_t length) {
  std::string shown(cell.substr(0, length));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return cell.size() > length ? shown + "..." : shown;
}

}  // namespace gyrus::io
