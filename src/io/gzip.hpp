#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bytes.hpp"
#include "file.hpp"

namespace gyrus::io {

/// The contents of a file, decompressed on the way if it is gzip.
class MaybeGzipFile : public Bytes {
 public:
  explicit MaybeGzipFile(const std::filesystem::path& path);
  /// The contents of a zlib stream that begins inside a file.
  MaybeGzipFile(const std::filesystem::path& path, Index zlib_offset);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] bool compressed() const override { return state_ != nullptr; }
  void require_size(Index needed) const override;
  void read(Index offset, std::span<std::byte> out) override;
  /// Up to `length` bytes: fewer at the end.
  std::string read_text(Index offset, Index length);
  void finish() override;

 private:
  void start_member(Index file_offset);
  /// Returns the count of bytes made, which is short of `out` only at the end.
  Index inflate(std::span<std::byte> out);
  void seek(Index offset);

  InputFile file_;
  std::unique_ptr<inflate_state> state_;
  Index zlib_offset_ = 0;  ///< 0 for gzip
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
  void compress(std::span<const std::byte> bytes);
  void deflate();

  OutputFile file_;
  std::unique_ptr<isal_zstream> stream_;
  std::vector<std::uint8_t> workspace_;
  std::vector<std::uint8_t> output_;
};

}  // namespace gyrus::io
