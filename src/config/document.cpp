#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "contents.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::config {
namespace {

constexpr std::uintmax_t max_file_bytes = 16 << 20;
constexpr Index max_key_dots = 1000;
constexpr std::size_t max_listed_faults = 100;

std::string read_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = file_size(file, error);
  if (error) refuse("{}: cannot be opened: {}", file.string(), error.message());
  if (size > max_file_bytes) {
    refuse("{}: has {} bytes; the limit for a config is {}", file.string(), size, max_file_bytes);
  }
  std::string text(size, '\0');
  if (!std::ifstream(file, std::ios::binary).read(text.data(), std::ssize(text))) {
    refuse("{}: cannot be read: {}", file.string(), std::strerror(errno));
  }
  return text;
}

/// toml++ bounds the nesting of brackets, but recurses once for each dot of a key.
void check_key_depth(const std::filesystem::path& file, std::string_view text) {
  Index line = 1;
  Index dots = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
    if (letter == '.' && ++dots > max_key_dots) {
      refuse("{}:{}: a key may have at most {} parts", file.string(), line, max_key_dots);
    }
  }
}

toml::table parse(const std::filesystem::path& file, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    refuse("{}: holds zero bytes, so it is not UTF-8 text; save it as UTF-8", file.string());
  }
  check_key_depth(file, text);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse("{}:{}: is not valid TOML: {}", file.string(), error.source().begin.line,
           error.description());
  }
}

void flatten(const toml::node& node, const std::string& key,
             std::map<std::string, std::string>& keys) {
  if (const auto* table = node.as_table(); table != nullptr && !table->empty()) {
    for (const auto& [name, value] : *table) flatten(value, member_key(key, name.str()), keys);
  } else if (node.is_array_of_tables()) {
    const toml::array& list = *node.as_array();
    for (std::size_t i = 0; i < list.size(); ++i) flatten(list[i], item_key(key, i), keys);
  } else if (!key.empty()) {
    keys[key] = spelling(node);
  }
}

/// A key of the right name under the wrong heading is as common as a misspelt one.
std::string nearest_key(const Contents& contents, const Visit& here, std::string_view name) {
  const std::string nearest = nearest_name(name, here.known);
  if (lower_case(name).starts_with(nearest) || nearest.starts_with(lower_case(name))) {
    return member_key(here.table.key, nearest);
  }
  std::string elsewhere;
  for (const auto& [table, visit] : contents.visits) {
    if (std::ranges::count(visit.known, name) > 0)
      elsewhere += (elsewhere.empty() ? "" : " or ") + member_key(table, name);
  }
  return elsewhere.empty() ? member_key(here.table.key, nearest) : elsewhere;
}

void record_unknown_keys(Contents& contents, const Visit& visit) {
  if (visit.table.node == nullptr) return;
  for (const auto& [name, node] : *visit.table.node->as_table()) {
    if (std::ranges::count(visit.known, name.str()) > 0) continue;
    const Value::Place place =
        contents.place_in(visit.table, &node, member_key(visit.table.key, name.str()));
    std::string cause = fmt::format("unknown key {}", place.key);
    // Thousands of them mean that this is some other kind of file; do not search for each.
    if (contents.faults.size() < 10 * max_listed_faults) {
      cause +=
          fmt::format("; the nearest known key is {}", nearest_key(contents, visit, name.str()));
    }
    contents.faults.push_back({place.origin, std::move(cause)});
  }
}

std::string describe(const std::filesystem::path& file, const Origin& origin) {
  if (!origin.override_text.empty()) return fmt::format("--set {}", origin.override_text);
  return origin.line == 0 ? file.string() : fmt::format("{}:{}", file.string(), origin.line);
}

}  // namespace

Document::Document(const std::filesystem::path& file, const std::vector<std::string>& overrides)
    : contents_(std::make_unique<Contents>()) {
  contents_->file = file;
  contents_->text = read_file(file);
  contents_->root = parse(file, contents_->text);
  for (const std::string& text : overrides) apply_override(*contents_, text);
}

Document::~Document() = default;

Value Document::root() const {
  return {*contents_, {.node = &contents_->root}};
}

const std::string& Document::text() const {
  return contents_->text;
}

std::map<std::string, std::string> Document::keys() const {
  std::map<std::string, std::string> keys;
  flatten(contents_->root, "", keys);
  return keys;
}

void Document::refuse_faults() const {
  std::vector<Fault>& faults = contents_->faults;
  if (faults.empty()) return;
  std::ranges::stable_sort(faults, {}, [](const Fault& fault) {
    return std::tie(fault.origin.override_text, fault.origin.line);
  });
  std::vector<std::string> lines;
  for (const Fault& fault : faults) {
    if (lines.size() == max_listed_faults) {
      lines.push_back(fmt::format("and {} more faults", faults.size() - max_listed_faults));
      break;
    }
    lines.push_back(fmt::format("{}: {}", describe(contents_->file, fault.origin), fault.cause));
  }
  refuse("{}", fmt::join(lines, "\n"));
}

void Document::finish() const {
  for (const auto& [key, visit] : contents_->visits) record_unknown_keys(*contents_, visit);
  refuse_faults();
}

}  // namespace gyrus::config
