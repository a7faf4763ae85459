#include "table_layout.hpp"

#include <unordered_map>
#include <unordered_set>

#include "cell.hpp"
#include "gyrus/core/nearest.hpp"
#include "table_sample.hpp"

namespace gyrus::io {
namespace {

using Names = std::vector<std::string>;

/// Tells titles, the header and the data apart among the first rows of a table.
class HeaderSearch {
 public:
  HeaderSearch(const std::filesystem::path& file, const Sample& sample, const Names& wanted)
      : file_(file), sample_(sample), rows_(sample.records) {
    if (!wanted.empty() && is_text(wanted.front())) wanted_ = name_key(wanted.front());
    Indices fills;
    for (const Record& row : sample.body()) fills.push_back(std::min(row.filled(), sample.width));
    filled_ = std::max<Index>(std::ranges::max(fills), 1);
    for (Index cell = 0; cell < filled_; ++cell) {
      const auto count = [&](auto test) {
        return std::ranges::count_if(sample.body(),
                                     [&](const Record& row) { return test(row[cell]); });
      };
      if (count(is_number) > 0 && count(is_number) >= count(is_text)) numeric_.push_back(cell);
    }
  }

  /// Sets the first line and the width. Returns one name per cell, or none without a header.
  Names locate(TableLayout& layout) {
    const Record* title = nullptr;
    while (rows_.size() > 1 && is_title()) {
      title = &rows_.front();
      rows_ = rows_.subspan(1);
    }
    const Record& top = rows_.front();
    Names names;
    layout.first_line = top.line;
    if (title == nullptr && header_is_commented()) {
      names = names_in(*sample_.last_comment);
      // NumPy's "# a b" has the mark as a cell of its own.
      names[0] = trimmed(std::string_view(names[0]).substr(1));
      if (sample_.separator == ' ' && names[0].empty()) names.erase(names.begin());
    } else if (omits_index_name() || is_header()) {
      names = names_in(top);
      if (omits_index_name()) names.emplace(names.begin());
      layout.first_line = top.line + 1;
    } else if (title != nullptr && title->filled() > 1 && !title->is_comment()) {
      refuse_file(
          file_,
          "line {} has {} names, but line {} has {} values. If it is a title, begin it with #",
          title->line, title->filled(), top.line, top.filled());
    }
    layout.width = names.empty() ? widest_row() : std::ssize(names);
    return names;
  }

 private:
  static Names names_in(const Record& record) {
    Names names;
    for (Index cell = 0; cell < record.filled(); ++cell) names.emplace_back(record[cell]);
    return names;
  }

  [[nodiscard]] Index widest_row() const {
    Index widest = filled_;
    for (const Record& row : rows_)
      widest = std::max(widest, std::min(row.filled(), sample_.width));
    return widest;
  }

  [[nodiscard]] bool names_wanted(const Record& record) const {
    return !wanted_.empty() && std::ranges::any_of(names_in(record), [&](const std::string& name) {
      return name_key(name) == wanted_;
    });
  }

  /// Among the columns of numbers, how many of this row's cells pass the test.
  [[nodiscard]] Index count_numeric(const Record& row, bool (*test)(std::string_view)) const {
    return std::ranges::count_if(numeric_, [&](Index cell) { return test(row[cell]); });
  }

  [[nodiscard]] bool is_title() const {
    const Record& top = rows_[0];
    const Record& next = rows_[1];
    if (!has_text(top)) return false;
    if (top.is_comment() && top.size() != sample_.width) return true;
    if (omits_index_name()) return false;
    if (top.filled() < filled_) {
      // Unless it is a row of data whose last values are missing.
      return top.size() < sample_.width || count_numeric(top, is_number) == 0 || !has_number(next);
    }
    if (names_wanted(top)) return false;
    if (names_wanted(next)) return true;
    // As wide as the table, it is a title only if set apart: two like rows may be names and units.
    const bool header_follows =
        !numeric_.empty() && count_numeric(next, is_text) == std::ssize(numeric_);
    return header_follows && (next.line > top.line + 1 || top.size() != next.size());
  }

  /// Whether the first cells below the top row are labels, or count upwards.
  [[nodiscard]] bool has_index() const {
    const auto below = rows_.subspan(1);
    const auto label = [](const Record& row) { return is_text(row[0]); };
    const auto integer = [](const Record& row) { return is_integer(row[0]); };
    const auto falls = [](const Record& a, const Record& b) {
      return cell_value(a[0]) >= cell_value(b[0]);
    };
    return !below.empty() && (std::ranges::all_of(below, label) ||
                              (std::ranges::all_of(below, integer) &&
                               std::ranges::adjacent_find(below, falls) == below.end()));
  }

  /// R writes no cell at all above its row names.
  [[nodiscard]] bool omits_index_name() const {
    const Record& top = rows_[0];
    return top.size() == sample_.width - 1 && top.filled() == top.size() && !has_number(top) &&
           has_index() && rows_[1].filled() > top.filled() && has_number(rows_[1]) &&
           (rows_[1].quoted || is_text(rows_[1][0]) || cell_value(rows_[1][0]) == 1.0);
  }

  [[nodiscard]] bool header_is_commented() const {
    if (!sample_.last_comment) return false;
    const Record& comment = *sample_.last_comment;
    const Index mark = sample_.separator == ' ' && comment[0] == "#" ? 1 : 0;
    return comment.filled() - mark == filled_ && !has_number(comment) && !is_header();
  }

  [[nodiscard]] bool is_header() const {
    const Record& top = rows_[0];
    if (numeric_.empty() || names_wanted(top)) return has_text(top);
    const Index words = count_numeric(top, is_text);
    // One word among many numbers is more likely a slip in the data.
    if (words > 0 && words >= count_numeric(top, is_number)) return true;
    // Names may be numbers, as in ",2019,2020", where an index from 0 or labels stand below.
    if (top[0].empty() && has_index() && (rows_[1][0] == "0" || is_text(rows_[1][0]))) return true;
    return is_identifier_header() || is_counting_header();
  }

  [[nodiscard]] bool has_integer_below(Index cell) const {
    return std::ranges::any_of(rows_.subspan(1),
                               [&](const Record& row) { return is_integer(row[cell]); });
  }

  /// Distinct integers, such as voxel numbers, above many rows that hold none.
  [[nodiscard]] bool is_identifier_header() const {
    const Record& top = rows_[0];
    std::unordered_set<std::string_view> seen;
    for (Index cell = 0; cell < top.filled(); ++cell) {
      if (!is_integer(top[cell]) || !seen.insert(top[cell]).second || has_integer_below(cell))
        return false;
    }
    return seen.size() > 2 && rows_.size() > 10;
  }

  /// pandas names columns 0, 1, 2, ... by default, perhaps after some labelled ones.
  [[nodiscard]] bool is_counting_header() const {
    const Record& top = rows_[0];
    Range counted{0, top.filled()};
    while (!counted.empty() && !is_number(top[counted.begin])) ++counted.begin;
    bool unlike_data = false;
    for (Index cell = counted.begin; cell < counted.end; ++cell) {
      if (top[cell] != std::to_string(cell - counted.begin)) return false;
      unlike_data |= !has_integer_below(cell);
    }
    if (counted.size() == 2 && !unlike_data) {
      refuse_file(
          file_, "line {}: '0' and '1' may be a header or data. Give the columns names in a header",
          top.line);
    }
    return unlike_data || counted.size() > 2;
  }

  const std::filesystem::path& file_;
  const Sample& sample_;
  std::span<const Record> rows_;  ///< from the first that may be the header
  std::string wanted_;            ///< a name that the header should hold
  Index filled_ = 0;              ///< the most cells that a row of data fills
  Indices numeric_;               ///< the columns of numbers
};

/// pandas gives this name to an unnamed index that it has read back.
bool is_unnamed(const std::string& name) {
  return name.empty() || name.starts_with("Unnamed: 0");
}

/// All but an unnamed index, and empty margins.
Indices data_cells(const Names& names, const Sample& sample) {
  Indices cells;
  bool leading = true;
  for (Index cell = 0; cell < std::ssize(names); ++cell) {
    const bool unnamed = is_unnamed(names[cell]);
    const auto blank = [&](const Record& row) { return row[cell].empty(); };
    if (unnamed && std::ranges::all_of(sample.body(), blank)) continue;
    const bool is_index = unnamed && (leading || !names[cell].empty());
    if (!is_index) cells.push_back(cell);
    leading = false;
  }
  return cells;
}

Indices wanted_cells(const std::filesystem::path& file, const Names& names, const Names& wanted,
                     bool has_header) {
  std::unordered_map<std::string, Indices> by_key;
  for (Index cell = 0; cell < std::ssize(names); ++cell)
    by_key[name_key(names[cell])].push_back(cell);
  Indices cells;
  for (const std::string& name : wanted) {
    Indices matches = by_key[name_key(name)];
    if (matches.empty() && !has_header) {
      refuse_file(file, "has no header, so no column '{}'; its columns are 0 to {}", name,
                  names.back());
    }
    if (matches.empty()) {
      refuse_file(file, "has no column '{}'; the nearest is '{}'", name,
                  excerpt(nearest_name(name, names)));
    }
    if (matches.size() > 1) std::erase_if(matches, [&](Index cell) { return names[cell] != name; });
    if (matches.size() != 1) refuse_file(file, "has several columns named '{}'", name);
    cells.push_back(matches.front());
  }
  return cells;
}

}  // namespace

TableLayout find_layout(const std::filesystem::path& file, const Names& wanted) {
  const Sample sample = sample_table(file);
  if (sample.records.empty())
    refuse_file(file, "holds no rows, or begins with a quotation that is never closed");
  TableLayout layout{.file = file, .separator = sample.separator};
  Names names = HeaderSearch(file, sample, wanted).locate(layout);
  const bool has_header = !names.empty();
  for (Index cell = std::ssize(names); cell < layout.width; ++cell)
    names.push_back(std::to_string(cell));
  layout.cells =
      wanted.empty() ? data_cells(names, sample) : wanted_cells(file, names, wanted, has_header);
  const auto is_labelled = [](const Record& row) { return is_text(row[0]); };
  if (has_header && is_unnamed(names[0]) && std::ranges::all_of(sample.body(), is_labelled))
    layout.label_cell = 0;
  if (has_header) {
    for (const Index cell : layout.cells) layout.names.push_back(names[cell]);
  }
  return layout;
}

}  // namespace gyrus::io
