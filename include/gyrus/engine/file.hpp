#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "gyrus/core/range.hpp"

namespace gyrus::engine {

enum class Access { shared, exclusive };
/// Some file systems have no locks; Lustre is often mounted so.
enum class Lock { taken, busy, unsupported };

/// An open file descriptor. Failures are thrown with the path and the system's reason.
class File {
 public:
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// False if the file ends before `bytes` is full.
  [[nodiscard]] bool read(Index offset, std::span<std::byte> bytes) const;
  void write(Index offset, std::span<const std::byte> bytes) const;
  void sync() const;
  /// The lock ends with this object or its process, so it is never stale.
  [[nodiscard]] Lock try_lock(Access access) const;

 private:
  [[noreturn]] void failed(const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Nothing if the file cannot be opened.
std::optional<std::string> read_text(const std::filesystem::path& file);

enum class IfPresent { keep, replace };

/// Whole or not at all, by way of a file "draft-*" beside it.
void write_text(const std::filesystem::path& file, const std::string& text, IfPresent if_present);

/// With its parents. Refuses a folder that cannot be made or written to.
void make_writable_folder(const std::filesystem::path& folder);

}  // namespace gyrus::engine
