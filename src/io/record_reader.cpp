#include "record_reader.hpp"

#include "cell.hpp"

namespace gyrus::io {
namespace {

constexpr Index block_bytes = 1 << 16;
constexpr Index max_cells = 2'000'000;

/// What libcsv's callbacks work on.
struct Progress {
  Record& record;
  bool merge_separators;
  bool complete = false;
};

void on_cell(void* text, std::size_t length, void* data) {
  auto& progress = *static_cast<Progress*>(data);
  if ((text == nullptr && progress.merge_separators) || progress.record.size() > max_cells) return;
  progress.record.append(trimmed({static_cast<const char*>(text), length}));
}

void on_row_end(int /*terminator*/, void* data) {
  static_cast<Progress*>(data)->complete = true;
}

}  // namespace

std::string_view Record::operator[](Index cell) const {
  if (cell >= size()) return {};
  const Index begin = cell == 0 ? 0 : ends_[cell - 1];
  return std::string_view(text_).substr(begin, ends_[cell] - begin);
}

Index Record::filled() const {
  if (text_.empty()) return 0;
  return std::lower_bound(ends_.begin(), ends_.end(), std::ssize(text_)) - ends_.begin() + 1;
}

void Record::append(std::string_view cell) {
  text_ += cell;
  ends_.push_back(std::ssize(text_));
}

void Record::clear() {
  text_.clear();
  ends_.clear();
}

RecordReader::RecordReader(const std::filesystem::path& file, char separator)
    : lines_(file), separator_(separator) {
  csv_init(&parser_, CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser_, separator);
  csv_set_blk_size(&parser_, block_bytes);
}

bool RecordReader::next(Record& record) {
  record.skipped = 0;
  while (lines_.next(line_)) {
    record.clear();
    record.line = lines_.number();
    record.quoted = trimmed(line_).starts_with('"');
    for (Index bytes = 0; !parse_line(record); bytes += std::ssize(line_) + 1) {
      if (bytes > max_line_bytes || !lines_.next(line_)) {
        unclosed_quote_ = record.line;
        return false;
      }
    }
    if (record.size() > max_cells) {
      refuse_file(lines_.path(), "line {} has more than {} cells, the limit", record.line,
                  max_cells);
    }
    // A lone "" is how pandas writes a missing value in a table of one column.
    if (record.filled() > 0 || (record.quoted && separator_ == no_separator)) return true;
    if (record.size() > 1) ++record.skipped;
  }
  return false;
}

bool RecordReader::parse_line(Record& record) {
  Progress progress{record, separator_ == ' '};
  if (progress.merge_separators) std::replace(line_.begin(), line_.end(), '\t', ' ');
  line_ += '\n';
  if (csv_parse(&parser_, line_.data(), line_.size(), on_cell, on_row_end, &progress) !=
      line_.size()) {
    fail("{}: line {}: {}", lines_.path().string(), lines_.number(),
         csv_strerror(csv_error(&parser_)));
  }
  return progress.complete;
}

}  // namespace gyrus::io
