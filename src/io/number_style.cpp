#include "number_style.hpp"

#include "cell.hpp"
#include "file.hpp"

namespace gyrus::io {
namespace {

char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

}  // namespace

void note_habits(std::string_view cell, NumberHabits& habits) {
  if (cell.find(',') == std::string_view::npos || !is_number(cell)) return;
  if (const char mark = thousands_mark(cell); mark != 0) {
    habits.thousands_mark = mark;
  } else if (!might_group_thousands(cell, ',')) {
    habits.decimal_comma = true;
  }
}

void NumberStyle::note(std::string_view number, Index position) {
  const auto last = std::find_if(number.rbegin(), number.rend(),
                                 [](char letter) { return letter == '.' || letter == ','; });
  if (last == number.rend()) return;
  const bool grouped = thousands_mark(number) == *last;
  const char mark = grouped ? other_mark(*last) : *last;
  Uses& uses = mark == '.' ? point_ : comma_;
  if (!uses.decimal.empty() && !uses.doubtful.empty()) return;
  std::string& place = might_group_thousands(number, mark) ? uses.doubtful : uses.decimal;
  if (place.empty()) place = fmt::format("{} {} has '{}'", unit_, position, excerpt(number));
}

void NumberStyle::settle(const std::filesystem::path& file, NumberHabits habits) {
  Uses& grouping = habits.thousands_mark == '.' ? point_ : comma_;
  if (habits.thousands_mark != 0 && grouping.decimal.empty()) {
    thousands_mark_ = habits.thousands_mark;
    grouping.doubtful.clear();
  }
  const std::string& point = point_.decimal.empty() ? point_.doubtful : point_.decimal;
  const std::string& comma = comma_.decimal.empty() ? comma_.doubtful : comma_.decimal;
  if (!point.empty() && !comma.empty())
    refuse_file(file, "{}, but {}; use one decimal mark, and no mark for thousands", comma, point);
  const bool commas_are_decimal = habits.decimal_comma || habits.thousands_mark == '.';
  if (comma_.decimal.empty() && !comma.empty() && !commas_are_decimal) {
    refuse_file(file, "{}, whose comma may mark decimals or thousands; use a point, or no mark",
                comma);
  }
  if (point_.decimal.empty() && !point.empty() && commas_are_decimal) {
    refuse_file(file,
                "{}, whose point may mark thousands, as other cells have decimal commas; use one "
                "decimal mark",
                point);
  }
}

std::optional<double> NumberStyle::value(std::string_view cell) const {
  if (thousands_mark_ == 0 || !might_group_thousands(cell, thousands_mark_))
    return cell_value(cell);
  std::string digits(cell);
  std::erase(digits, thousands_mark_);
  return cell_value(digits);
}

}  // namespace gyrus::io
