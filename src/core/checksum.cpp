#include "gyrus/core/checksum.hpp"

#include <xxhash.h>

#include <fstream>
#include <memory>
#include <vector>

#include "gyrus/core/error.hpp"
#include "gyrus/core/range.hpp"

namespace gyrus {

std::uint64_t checksum(std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::uint64_t checksum(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

std::string file_checksum(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_64bits_reset(state.get());
  std::vector<char> buffer(Index{1} << 18);
  while (stream.read(buffer.data(), std::ssize(buffer)) || stream.gcount() > 0) {
    XXH3_64bits_update(state.get(), buffer.data(), stream.gcount());
  }
  if (!stream.eof()) refuse("{}: cannot be read", file.string());
  return fmt::format("{:016x}", XXH3_64bits_digest(state.get()));
}

}  // namespace gyrus
