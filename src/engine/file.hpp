#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::engine {

/// An open file descriptor. Failures are thrown with the path and the system's reason.
class File {
 public:
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// False if the file ends before `bytes` is full.
  [[nodiscard]] bool read(Index offset, std::span<std::byte> bytes) const;
  void write(Index offset, std::span<const std::byte> bytes) const;
  void sync() const;

 private:
  [[noreturn]] void failed(const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace gyrus::engine
