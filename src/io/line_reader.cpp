#include "line_reader.hpp"

#include <utility>

namespace gyrus::io {
namespace {

constexpr Index buffer_bytes = 1 << 16;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

}  // namespace

LineReader::LineReader(const std::filesystem::path& file) : file_(file) {
  if (file_.read_text(0, byte_order_mark.size()) == byte_order_mark)
    offset_ = byte_order_mark.size();
}

bool LineReader::next(std::string& line) {
  line.clear();
  while (true) {
    if (used_ == buffer_.size()) {
      buffer_ = file_.read_text(offset_, buffer_bytes);
      offset_ += std::ssize(buffer_);
      used_ = 0;
      if (buffer_.empty()) break;
      if (buffer_.find('\0') != std::string::npos) {
        refuse_file(
            file_.path(),
            "holds zero bytes, so it is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)");
      }
    }
    if (std::exchange(after_return_, false) && buffer_[used_] == '\n') ++used_;
    const auto begin = buffer_.begin() + static_cast<Index>(used_);
    const auto end =
        std::find_if(begin, buffer_.end(), [](char c) { return c == '\n' || c == '\r'; });
    line.append(begin, end);
    used_ = end - buffer_.begin();
    if (std::ssize(line) > max_line_bytes) {
      refuse_file(file_.path(), "line {} is longer than {} bytes, the limit", number_ + 1,
                  max_line_bytes);
    }
    if (end != buffer_.end()) {
      after_return_ = buffer_[used_++] == '\r';
      break;
    }
  }
  ++number_;
  return !buffer_.empty() || !line.empty();
}

}  // namespace gyrus::io
