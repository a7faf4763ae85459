#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bytes.hpp"
#include "file.hpp"
#include "gzip_ahead.hpp"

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
  /// What reading may hold.
  [[nodiscard]] Index cache_bytes() const {
    const bool looks_ahead = compressed() && file_.size() > 2 * InflateAhead::stretch_bytes;
    return looks_ahead ? 2 * InflateAhead::most_output_bytes : 0;
  }

 private:
  void start_member(Index file_offset);
  /// Returns the count of bytes made, which is short of `out` only at the end.
  Index inflate(std::span<std::byte> out);
  void seek(Index offset);
  /// Reads more input, but never past the joint of the stretch ahead.
  void refill();
  /// At that joint: takes the stretch over, if it fits, and starts on another.
  void take_over();
  void look_ahead(std::vector<std::uint8_t> spare);

  InputFile file_;
  std::unique_ptr<inflate_state> state_;
  Index zlib_offset_ = 0;  ///< 0 for gzip
  std::vector<std::uint8_t> input_;
  Index file_position_ = 0;  ///< of the first byte not yet in `input_`
  Index position_ = 0;       ///< in the decompressed contents
  std::unique_ptr<InflateAhead> ahead_;
  std::vector<std::uint8_t> taken_;       ///< from the latest stretch ahead
  std::span<const std::uint8_t> unread_;  ///< of that
  Index misses_ = 0;                      ///< stretches in a row that did not fit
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
