#include "gyrus/engine/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {

namespace fs = std::filesystem;

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) failed("open");
}

File::~File() {
  close(descriptor_);
}

bool File::read(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) failed("read");
    if (count == 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

void File::write(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) failed("write");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::sync() const {
  if (fsync(descriptor_) != 0) failed("write");
}

Lock File::try_lock(Access access) const {
  if (flock(descriptor_, (access == Access::exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) {
    return Lock::taken;
  }
  return errno == EWOULDBLOCK ? Lock::busy : Lock::unsupported;
}

void File::failed(const char* action) const {
  fail("{}: cannot {}: {}", path_.string(), action, std::strerror(errno));
}

std::optional<std::string> read_text(const fs::path& file) {
  const std::ifstream stream(file);
  if (!stream) return std::nullopt;
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

void write_text(const fs::path& file, const std::string& text, IfPresent if_present) {
  const fs::path draft = file.parent_path() / fmt::format("draft-{:08x}", std::random_device()());
  {
    const File written(draft, O_WRONLY | O_CREAT | O_EXCL);
    written.write(0, std::as_bytes(std::span(text)));
    written.sync();
  }
  // Some file systems have no hard links.
  if (if_present == IfPresent::replace ||
      (link(draft.c_str(), file.c_str()) != 0 && errno != EEXIST)) {
    fs::rename(draft, file);
  }
  fs::remove(draft);
}

void make_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) refuse("{}: cannot write to this folder: {}", folder.string(), error.message());
}

}  // namespace gyrus::engine
