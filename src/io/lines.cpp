#include "gyrus/io/lines.hpp"

#include <fstream>

#include "cell.hpp"
#include "file.hpp"

namespace gyrus::io {

void for_each_line(const std::filesystem::path& file,
                   const std::function<void(std::string_view, Index)>& use) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string start = InputFile(file).read_text(0, Index{1} << 16);
  if (start.find('\0') != std::string::npos)
    refuse_file(file, "is not plain text; decompress it, or export it as UTF-8 text");
  std::ifstream stream(file, std::ios::binary);
  if (start.starts_with(byte_order_mark)) stream.ignore(byte_order_mark.size());
  std::string line;
  for (Index number = 1; std::getline(stream, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    if (const std::string_view text = trimmed(line); !text.empty()) use(text, number);
  }
  if (!stream.eof()) fail("{}: could not be read to its end", file.string());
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
