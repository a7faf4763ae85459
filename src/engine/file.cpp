#include "file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {

File::File(std::filesystem::path path, int flags)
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

void File::failed(const char* action) const {
  fail("{}: cannot {}: {}", path_.string(), action, std::strerror(errno));
}

}  // namespace gyrus::engine
