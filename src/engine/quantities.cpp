#include "gyrus/engine/quantities.hpp"

#include <cctype>
#include <cmath>
#include <regex>

#include "gyrus/core/error.hpp"

namespace gyrus::engine {

std::string spell_duration(double seconds) {
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string spell_bytes(double bytes) {
  const double mebibytes = std::ceil(bytes / 0x1p20);
  return mebibytes < 2048 ? fmt::format("{:.0f} MiB", mebibytes)
                          : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

double parse_bytes(const std::string& text) {
  const std::regex size(R"((\d{1,15}(?:\.\d*)?) ?(?:([KMGT])(?:i?B)?)?)", std::regex::icase);
  std::smatch parts;
  if (!std::regex_match(text, parts, size) || std::stod(parts[1]) == 0) {
    refuse("\"{}\" is not an amount of memory, such as 500M or 2G", text);
  }
  const char unit = parts[2].matched ? static_cast<char>(std::toupper(parts.str(2)[0])) : 'M';
  return std::stod(parts[1]) * std::pow(1024, 1 + std::string_view("KMGT").find(unit));
}

}  // namespace gyrus::engine
