#include <optional>

#include "cell.hpp"
#include "formats.hpp"
#include "gyrus/io/table.hpp"
#include "gyrus/io/text_table.hpp"
#include "number_style.hpp"
#include "record_reader.hpp"
#include "table_layout.hpp"

namespace gyrus::io {
namespace {

/// One pass over the data rows of a table, each checked for its width.
class RowReader {
 public:
  explicit RowReader(const TableLayout& layout)
      : layout_(layout), reader_(layout.file, layout.separator) {}

  /// Null at the end. The row is valid until the next call.
  const Record* next() {
    while (reader_.next(row_)) {
      if (row_.line < layout_.first_line) continue;
      if (row_.is_comment() && row_.filled() == 1 && layout_.width > 1) continue;
      if (row_.size() < layout_.width || row_.filled() > layout_.width) {
        refuse_file(layout_.file,
                    "line {} has {} cells, but the table has {} columns; it begins '{}'", row_.line,
                    row_.size(), layout_.width, excerpt(row_[0]));
      }
      ++count_;
      return &row_;
    }
    if (const Index line = reader_.unclosed_quote(); line > 0) {
      refuse_file(layout_.file, "line {} opens a quotation that is never closed", line);
    }
    return nullptr;
  }

  /// Of the rows returned so far.
  [[nodiscard]] Index count() const { return count_; }

 private:
  const TableLayout& layout_;
  RecordReader reader_;
  Record row_;
  Index count_ = 0;
};

class TableFile : public ArrayFile {
 public:
  /// Checks every chosen cell, and keeps none.
  explicit TableFile(const ArraySource& source)
      : layout_(find_layout(source.file, source.columns)) {
    RowReader reader(layout_);
    NumberHabits habits;
    while (const Record* row = reader.next()) {
      skipped_ += row->skipped;
      if (layout_.label_cell) row_names_.emplace_back((*row)[*layout_.label_cell]);
      for (Index column = 0; column < std::ssize(layout_.cells); ++column) {
        value(*row, column);
        style_.note((*row)[layout_.cells[column]], row->line);
      }
      if (!row->holds(',')) continue;
      for (Index cell = 0; cell < row->size(); ++cell) note_habits((*row)[cell], habits);
    }
    style_.settle(layout_.file, habits);
    rows_ = reader.count();
  }

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return std::ssize(layout_.cells); }
  [[nodiscard]] std::vector<std::string> column_names() const override { return layout_.names; }
  [[nodiscard]] std::vector<std::string> row_names() const override { return row_names_; }
  [[nodiscard]] bool picks_columns() const override { return true; }
  [[nodiscard]] bool sequential() const override { return true; }

  /// A spreadsheet's spacer and a sample with no values look the same.
  [[nodiscard]] std::string row_count_hint() const override {
    if (skipped_ == 0) return {};
    return fmt::format("{} rows of bare separators were skipped; any that is a sample needs values",
                       skipped_);
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    if (!reader_ || reader_->count() > rows.begin) reader_ = std::make_unique<RowReader>(layout_);
    auto target = out.begin();
    while (reader_->count() < rows.end) {
      const Record* row = reader_->next();
      if (row == nullptr) refuse_file(layout_.file, "became shorter while it was being read");
      if (reader_->count() <= rows.begin) continue;
      for (Index column = columns.begin; column < columns.end; ++column)
        *target++ = value(*row, column);
    }
  }

 private:
  double value(const Record& row, Index column) const {
    const Index cell = layout_.cells[column];
    if (const auto number = style_.value(row[cell])) return *number;
    refuse_file(layout_.file, "line {}, column '{}': '{}' is not a number", row.line,
                layout_.names.empty() ? std::to_string(cell) : excerpt(layout_.names[column]),
                excerpt(row[cell]));
  }

  TableLayout layout_;
  NumberStyle style_{"line"};
  std::vector<std::string> row_names_;
  Index rows_ = 0;
  Index skipped_ = 0;
  std::unique_ptr<RowReader> reader_;  ///< kept, so that ascending reads make one pass
};

std::vector<std::string> labels_in(const TableLayout& layout, Index cell, const std::string& name) {
  TextTable lone{layout.file, {name}, {{}}};
  RowReader reader(layout);
  while (const Record* row = reader.next()) lone.columns[0].emplace_back((*row)[cell]);
  return lone.labels(name);
}

}  // namespace

std::unique_ptr<ArrayFile> open_table(const ArraySource& source) {
  return std::make_unique<TableFile>(source);
}

bool is_table(const std::filesystem::path& file) {
  const std::string extension = format_extension(file);
  return extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".1d";
}

std::vector<std::string> read_text_column(const std::filesystem::path& file,
                                          const std::string& column) {
  const TableLayout layout = find_layout(file, {column});
  return labels_in(layout, layout.cells.front(), column);
}

RowNames read_row_names(const std::filesystem::path& file, const std::string& column) {
  if (!is_table(file)) return {};
  const TableLayout layout = find_layout(file, {});
  RowNames found{.other_columns = layout.names};
  const auto named = std::ranges::find(found.other_columns, name_key(column), name_key);
  std::optional<Index> cell = layout.label_cell;
  if (named != found.other_columns.end()) {
    cell = layout.cells[named - found.other_columns.begin()];
    found.other_columns.erase(named);
  }
  if (cell) found.rows = labels_in(layout, *cell, column);
  return found;
}

TextTable read_text_table(const std::filesystem::path& file) {
  TableLayout layout = find_layout(file, {});
  if (layout.names.empty()) refuse_file(file, "needs a header that names its columns");
  if (layout.label_cell && std::ranges::count(layout.names, "item", name_key) == 0) {
    layout.names.insert(layout.names.begin(), "item");
    layout.cells.insert(layout.cells.begin(), *layout.label_cell);
  }
  TextTable table{file, layout.names, std::vector<std::vector<std::string>>(layout.cells.size())};
  RowReader reader(layout);
  while (const Record* row = reader.next()) {
    for (std::size_t column = 0; column < layout.cells.size(); ++column) {
      const std::string_view cell = (*row)[layout.cells[column]];
      table.columns[column].emplace_back(cell == "n/a" ? "" : cell);
      note_habits(cell, table.habits);
    }
  }
  return table;
}

}  // namespace gyrus::io
