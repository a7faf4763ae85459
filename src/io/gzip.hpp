#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "file.hpp"

namespace gyrus::io {

/// The contents of a file, decompressed on the way if it is gzip. Going back in a compressed file
/// starts it again.
class MaybeGzipFile {
 public:
  explicit MaybeGzipFile(const std::filesystem::path& path);

  [[nodiscard]] bool compressed() const { return state_ != nullptr; }
  /// Refuses a file that cannot hold so many bytes.
  void require_size(Index needed) const;
  void read(Index offset, std::span<std::byte> out);
  /// Decompresses what is left, which verifies the checksums.
  void finish();

 private:
  void start_member(Index file_offset);
  /// Returns the count of bytes made, which is short of `out` only at the end.
  Index inflate(std::span<std::byte> out);
  void skip(Index count);

  InputFile file_;
  std::unique_ptr<inflate_state> state_;
  std::vector<std::uint8_t> input_;
  Index file_position_ = 0;  ///< of the first byte not yet in `input_`
  Index position_ = 0;       ///< in the decompressed contents
};

/// A gzip file with no name or time in its header, so that equal contents give equal bytes.
class GzipWriter {
 public:
  explicit GzipWriter(const std::filesystem::path& path);

  void write(std::span<const std::byte> bytes);
  void close();

 private:
  void deflate();

  OutputFile file_;
  std::unique_ptr<isal_zstream> stream_;
  std::vector<std::uint8_t> workspace_;
  std::vector<std::uint8_t> output_;
};

}  // namespace gyrus::io
