#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace gyrus::io {

/// One column of a text table with a header, as TextTable::labels gives it. Names match without
/// regard to case.
std::vector<std::string> read_text_column(const std::filesystem::path& file,
                                          const std::string& column);

struct RowNames {
  std::vector<std::string> rows;  ///< empty where the file names none
  std::vector<std::string> other_columns;
};

/// From a table's `column` or, failing that, its unnamed index of text. Other files have none.
RowNames read_row_names(const std::filesystem::path& file, const std::string& column);

/// Tab-separated. No cell can break a row or become a spreadsheet formula.
void write_table(const std::filesystem::path& file, const std::vector<std::string>& header,
                 const std::vector<std::vector<std::string>>& rows);

/// The same for `count` rows that are made one at a time.
void write_table(const std::filesystem::path& file, const std::vector<std::string>& header,
                 std::ptrdiff_t count,
                 const std::function<std::vector<std::string>(std::ptrdiff_t)>& row);

}  // namespace gyrus::io
