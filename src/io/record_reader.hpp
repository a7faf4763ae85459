#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "line_reader.hpp"

namespace gyrus::io {

/// The separator of a table that has one column.
constexpr char no_separator = '\0';

/// One row of delimited text, its cells unquoted and trimmed.
class Record {
 public:
  Index line = 0;       ///< where it begins, from 1
  bool quoted = false;  ///< it begins with a quotation mark
  Index skipped = 0;    ///< rows of bare separators just above it

  [[nodiscard]] Index size() const { return std::ssize(ends_); }
  /// Empty beyond the last cell.
  [[nodiscard]] std::string_view operator[](Index cell) const;
  /// The count of cells up to the last one that holds something.
  [[nodiscard]] Index filled() const;
  [[nodiscard]] Index bytes() const { return std::ssize(text_) + size(); }
  [[nodiscard]] bool holds(char letter) const { return text_.find(letter) != std::string::npos; }
  [[nodiscard]] bool is_comment() const { return !quoted && (*this)[0].starts_with('#'); }

  void append(std::string_view cell);
  void clear();

 private:
  std::string text_;
  Indices ends_;
};

/// Streams the rows of a file that hold something. A space as separator means any run of blanks.
class RecordReader {
 public:
  RecordReader(const std::filesystem::path& file, char separator);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader() { csv_free(&parser_); }

  /// False at the end of the file.
  bool next(Record& record);
  /// The line of a quotation that the file ended in, or 0.
  [[nodiscard]] Index unclosed_quote() const { return unclosed_quote_; }

 private:
  /// True if the line completes the record, which it does unless a quotation is open.
  bool parse_line(Record& record);

  LineReader lines_;
  char separator_;
  csv_parser parser_{};
  std::string line_;
  Index unclosed_quote_ = 0;
};

}  // namespace gyrus::io
