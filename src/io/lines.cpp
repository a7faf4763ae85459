#include "gyrus/io/lines.hpp"

#include "cell.hpp"
#include "line_reader.hpp"

namespace gyrus::io {

void for_each_line(const std::filesystem::path& file,
                   const std::function<void(std::string_view, Index)>& use) {
  LineReader reader(file);
  for (std::string line; reader.next(line);) {
    if (const std::string_view text = trimmed(line); !text.empty()) use(text, reader.number());
  }
}

std::vector<std::string_view> split_at_blanks(std::string_view line) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  std::vector<std::string_view> parts;
  for (const auto* end = line.begin(); end != line.end();) {
    const auto* const begin = std::find_if_not(end, line.end(), is_blank);
    end = std::find_if(begin, line.end(), is_blank);
    if (begin != end) parts.emplace_back(begin, end);
  }
  return parts;
}

}  // namespace gyrus::io
