#pragma once

#include <toml++/toml.h>

#include "gyrus/config/document.hpp"

namespace gyrus::config {

/// Where something was written: a line of the file, or an override.
struct Origin {
  std::string override_text;
  Index line = 0;  ///< 0: the file as a whole
};

struct Value::Place {
  const toml::node* node = nullptr;  ///< null where the key is absent
  std::string key;                   ///< in full: "band[0].name"
  Origin origin;                     ///< where absent, that of the enclosing table
  bool excused = false;              ///< absent only because what encloses it is at fault
};

struct Fault {
  Origin origin;
  std::string cause;
};

/// A table that has been read, and the keys that were asked of it.
struct Visit {
  Value::Place table;
  std::vector<std::string> known;
};

/// What a Document and its Values share.
struct Contents {
  std::filesystem::path file;
  std::string text;
  toml::table root;
  std::map<std::string, std::string> overridden;  ///< from a key to the override that set it
  std::map<std::string, Visit> visits;            ///< by the table's key
  std::vector<Fault> faults;

  [[nodiscard]] Value::Place place_in(const Value::Place& parent, const toml::node* node,
                                      std::string key) const;
};

std::string member_key(const std::string& table, std::string_view name);
std::string item_key(const std::string& list, std::size_t index);

/// On one line, and the same however the file spaces or quotes it.
std::string spelling(const toml::node& node);

/// Sets one KEY=VALUE, or records why it cannot.
void apply_override(Contents& contents, const std::string& text);

}  // namespace gyrus::config
