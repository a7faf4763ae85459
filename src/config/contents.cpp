#include "contents.hpp"

#include <fmt/format.h>

#include <sstream>

namespace gyrus::config {

Value::Place Contents::place_in(const Value::Place& parent, const toml::node* node,
                                std::string key) const {
  Origin origin = parent.origin;
  if (const auto found = overridden.find(key); found != overridden.end()) {
    origin = {.override_text = found->second};
  } else if (node != nullptr && origin.override_text.empty()) {
    origin.line = node->source().begin.line;
  }
  return {node, std::move(key), std::move(origin)};
}

std::string member_key(const std::string& table, std::string_view name) {
  const bool plain = !name.empty() && name.find_first_of(".[]\"\n") == std::string_view::npos;
  return fmt::format("{}{}{}", table, table.empty() ? "" : ".",
                     plain ? std::string(name) : spelling(toml::value<std::string>(name)));
}

std::string item_key(const std::string& list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}

std::string spelling(const toml::node& node) {
  std::vector<std::string> parts;
  if (const auto* list = node.as_array()) {
    for (const toml::node& item : *list) parts.push_back(spelling(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (const auto* table = node.as_table()) {
    for (const auto& [name, value] : *table) {
      parts.push_back(fmt::format("{} = {}", member_key("", name.str()), spelling(value)));
    }
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

}  // namespace gyrus::config
