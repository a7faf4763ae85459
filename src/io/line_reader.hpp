#pragma once

#include <string>

#include "gzip.hpp"

namespace gyrus::io {

constexpr Index max_line_bytes = Index{64} << 20;

/// Streams UTF-8 text, perhaps gzipped or with a byte-order mark, whose lines end in LF, CRLF or
/// CR.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& file);

  /// False at the end of the file.
  bool next(std::string& line);
  /// Of the latest line, from 1.
  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }

 private:
  MaybeGzipFile file_;
  std::string buffer_;
  std::size_t used_ = 0;  ///< of `buffer_`
  Index offset_ = 0;      ///< of the first byte not yet in `buffer_`
  Index number_ = 0;
  bool after_return_ = false;
};

}  // namespace gyrus::io
