#include "cell.hpp"
#include "file.hpp"
#include "gyrus/io/table.hpp"

namespace gyrus::io {
namespace {

bool is_plain_number(const std::string& cell) {
  return cell == "-inf" ||
         (is_number(cell) && cell.find_first_not_of("0123456789+-.eE") == std::string::npos);
}

std::string safe_cell(std::string cell) {
  std::replace_if(
      cell.begin(), cell.end(), [](unsigned char c) { return c < ' '; }, ' ');
  // Spreadsheets evaluate what begins like this, unless an apostrophe comes first.
  const std::string_view start = trimmed(cell).substr(0, 1);
  if (start.find_first_of("=+-@") == 0 && !is_plain_number(cell)) cell.insert(0, 1, '\'');
  if (cell.find('"') == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

void write_row(OutputFile& out, const std::vector<std::string>& cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += '\t';
    line += safe_cell(cell);
  }
  out.write(line + '\n');
}

}  // namespace

void write_table(const std::filesystem::path& file, const std::vector<std::string>& header,
                 const std::vector<std::vector<std::string>>& rows) {
  write_table(file, header, std::ssize(rows), [&](Index number) { return rows[number]; });
}

void write_table(const std::filesystem::path& file, const std::vector<std::string>& header,
                 Index count, const std::function<std::vector<std::string>(Index)>& row) {
  OutputFile out(file);
  write_row(out, header);
  for (Index number = 0; number < count; ++number) {
    const std::vector<std::string> cells = row(number);
    ensure(cells.size() == header.size(), "a row has one cell per column");
    write_row(out, cells);
  }
  out.close();
}

}  // namespace gyrus::io
