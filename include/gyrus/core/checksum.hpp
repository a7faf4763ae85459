#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace gyrus {

/// XXH3, 64 bits. It detects accidents, not tampering.
std::uint64_t checksum(std::span<const std::byte> bytes);
std::uint64_t checksum(std::string_view text);

/// The same sum over a file, in hexadecimal as `xxhsum -H3` prints it.
std::string file_checksum(const std::filesystem::path& file);

}  // namespace gyrus
