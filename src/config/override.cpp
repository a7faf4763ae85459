#include <boost/algorithm/string/trim.hpp>

#include "contents.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::config {
namespace {

constexpr std::size_t max_key_parts = 16;

/// A table whose one key is "value". The shell strips quotes, so what is not TOML is a string.
toml::table parse_value(const std::string& text) {
  try {
    toml::table parsed = toml::parse("value = " + text);
    const auto value = parsed["value"];
    const bool is_calendar = value.is_date() || value.is_time() || value.is_date_time();
    if (parsed.size() == 1 && !is_calendar) return parsed;
  } catch (const toml::parse_error&) {
    // A string, as below.
  }
  return toml::table{{"value", text}};
}

void set_key(Contents& contents, const toml::path& path, const toml::node& value,
             const std::string& text) {
  toml::node* node = &contents.root;
  std::string key;
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    const toml::path_component& part = path[depth];
    const bool last = depth + 1 == path.size();
    if (part.type() == toml::path_component_type::array_index) {
      toml::array* list = node->as_array();
      if (list == nullptr) refuse("{} is not a list", key);
      if (part.index() >= list->size())
        refuse("{} has {} items, counted from 0", key, list->size());
      key = item_key(key, part.index());
      if (last) list->replace(list->cbegin() + static_cast<Index>(part.index()), value);
      node = list->get(part.index());
    } else {
      toml::table* table = node->as_table();
      if (node->is_array()) refuse("{0} is a list; choose an item, as in {0}[0]", key);
      if (table == nullptr) refuse("{} is not a table", key);
      key = member_key(key, part.key());
      if (last) {
        table->insert_or_assign(part.key(), value);
      } else if (table->insert(part.key(), toml::table()).second) {
        contents.overridden[key] = text;
      }
      node = table->get(part.key());
    }
  }
  contents.overridden[key] = text;
}

}  // namespace

void apply_override(Contents& contents, const std::string& text) {
  try {
    const std::size_t equals = text.find('=');
    const toml::path path(boost::trim_copy(text.substr(0, equals)));
    if (equals == std::string::npos || path.empty() || path.size() > max_key_parts) {
      refuse("must be KEY=VALUE, as in null.draws=500");
    }
    const toml::table parsed = parse_value(boost::trim_copy(text.substr(equals + 1)));
    set_key(contents, path, parsed.at("value"), text);
  } catch (const InputError& error) {
    contents.faults.push_back({{.override_text = text.empty() ? "''" : text}, error.what()});
  }
}

}  // namespace gyrus::config
