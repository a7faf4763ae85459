#include "file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <limits>

#include "gyrus/core/nearest.hpp"

namespace gyrus::io {

std::string extension_of(const std::filesystem::path& file) {
  const std::string last = lower_case(file.extension().string());
  return last == ".gz" ? lower_case(file.stem().extension().string()) + last : last;
}

std::string format_extension(const std::filesystem::path& file) {
  const std::string extension = extension_of(file);
  return extension.substr(0, extension.rfind(".gz"));
}

Index claimed_size(std::initializer_list<Index> factors) {
  // Leaves room to add an offset.
  constexpr Index ceiling = std::numeric_limits<Index>::max() / 4;
  Index product = 1;
  for (const Index factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product) || product > ceiling) product = ceiling;
  }
  return product;
}

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  const auto status = std::filesystem::status(path_, error);
  if (error) refuse_file(path_, "cannot be opened: {}", error.message());
  if (!is_regular_file(status)) {
    refuse_file(path_, "is {}",
                is_directory(status) ? "a folder, not a file" : "not a regular file");
  }
  stream_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!stream_) refuse_file(path_, "cannot be opened: {}", std::strerror(errno));
  size_ = static_cast<Index>(file_size(path_));
  if (size_ == 0) refuse_file(path_, "is empty");
}

void InputFile::read(Index offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(fileno(stream_.get()), out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("{}: cannot be read: {}", path_.string(), std::strerror(errno));
    if (count == 0) refuse_file(path_, "is cut off: it has no byte {}", offset);
    offset += count;
    out = out.subspan(count);
  }
}

std::string InputFile::read_text(Index offset, Index length) const {
  std::string text(std::clamp<Index>(size_ - offset, 0, length), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::require_size(Index needed) const {
  if (size_ < needed) {
    refuse_file(path_, "is cut off: its header calls for {} bytes, but it has {}", needed, size_);
  }
}

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), stream_(std::fopen(path_.c_str(), "wbe")) {
  check(stream_ != nullptr);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) == 1);
}

void OutputFile::close() {
  check(std::fclose(stream_.release()) == 0);
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) fail("{}: cannot be written: {}", path_.string(), std::strerror(errno));
}

}  // namespace gyrus::io
