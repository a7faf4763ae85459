#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "gyrus/core/error.hpp"
#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// Every complaint about an input begins with its path.
template <typename... Args>
[[noreturn]] void refuse_file(const std::filesystem::path& file, fmt::format_string<Args...> format,
                              Args&&... args) {
  refuse("{}: {}", file.string(), fmt::format(format, std::forward<Args>(args)...));
}

/// In lower case, with a final ".gz" kept on: ".npy", ".nii.gz".
std::string extension_of(const std::filesystem::path& file);

/// The same without ".gz".
std::string format_extension(const std::filesystem::path& file);

/// The product of sizes from a header, saturating so that it can be compared with a file's size.
Index claimed_size(std::initializer_list<Index> factors);

struct CloseFile {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};

/// A regular file that is not empty, read by position.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] Index size() const { return size_; }
  /// Refuses a file that ends before `out` is full.
  void read(Index offset, std::span<std::byte> out) const;
  /// Up to `length` bytes: fewer at the end of the file.
  [[nodiscard]] std::string read_text(Index offset, Index length) const;
  /// Refuses a file that is shorter than its header says.
  void require_size(Index needed) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> stream_;
  Index size_ = 0;
};

/// A new file whose every write is checked. It is complete only once `close` has returned.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void close();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> stream_;
};

}  // namespace gyrus::io
