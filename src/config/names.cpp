#include "names.hpp"

#include <fmt/core.h>

#include "gyrus/core/nearest.hpp"

namespace gyrus::config {
namespace {

constexpr std::size_t max_name_bytes = 80;

bool is_control(unsigned char letter) {
  return letter < ' ' || letter == 0x7f;
}

std::string flaw_of(const std::string& name) {
  if (name.empty()) return "is empty";
  if (name == "." || name == "..") return "stands for a folder";
  if (name.find('/') != std::string::npos) return "holds '/'";
  if (std::ranges::any_of(name, is_control)) return "holds a control character";
  if (name.size() > max_name_bytes) return fmt::format("is over {} bytes long", max_name_bytes);
  return "";
}

}  // namespace

void NameSet::add(const std::string& name, const Value& where) {
  std::string flaw = flaw_of(name);
  const auto [earlier, is_new] = by_lower_case_.emplace(lower_case(name), name);
  if (flaw.empty() && !is_new) {
    flaw = earlier->second == name ? "is repeated"
                                   : fmt::format("differs from '{}' by case only", earlier->second);
  }
  if (flaw.empty()) return;
  std::string shown = name.substr(0, max_name_bytes);
  std::ranges::replace_if(shown, is_control, '?');
  where.fault(fmt::format("has the name '{}', which {}", shown, flaw));
}

}  // namespace gyrus::config
