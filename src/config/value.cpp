#include <fmt/core.h>

#include <cmath>

#include "contents.hpp"

namespace gyrus::config {

Value::Value(Contents& contents, Place place)
    : contents_(&contents), place_(std::make_shared<const Place>(std::move(place))) {}

Value::operator bool() const {
  return place_->node != nullptr;
}

bool Value::is_text() const {
  return *this && place_->node->is_string();
}

bool Value::is_integer() const {
  return *this && place_->node->is_integer();
}

bool Value::is_list() const {
  return *this && place_->node->is_array();
}

bool Value::open_table() const {
  if (!*this) return false;
  if (!place_->node->is_table()) must_be("a table");
  return place_->node->is_table();
}

Value Value::operator[](const std::string& key) const {
  const bool is_table = *this && place_->node->is_table();
  const auto [found, first_visit] = contents_->visits.try_emplace(place_->key);
  Visit& visit = found->second;
  if (first_visit) visit.table = open_table() ? *place_ : Place{.key = place_->key};
  visit.known.push_back(key);
  Place place =
      contents_->place_in(*place_, is_table ? place_->node->as_table()->get(key) : nullptr,
                          member_key(place_->key, key));
  place.excused = place_->excused || (*this && !is_table);
  return {*contents_, std::move(place)};
}

Value Value::required(std::string_view reason) const {
  if (!*this && !place_->excused)
    fault(fmt::format("is required{}{}", reason.empty() ? "" : ": ", reason));
  return *this;
}

std::vector<Value> Value::items(Index limit) const {
  if (!*this) return {};
  if (!is_list()) return {*this};
  const toml::array& list = *place_->node->as_array();
  if (list.empty()) fault("is an empty list");
  if (std::ssize(list) > limit) {
    fault(fmt::format("has {} items; the limit is {}", list.size(), limit));
    return {};
  }
  std::vector<Value> items;
  items.reserve(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    items.push_back({*contents_, contents_->place_in(*place_, &list[i], item_key(place_->key, i))});
  }
  return items;
}

std::vector<std::pair<std::string, Value>> Value::entries(Index limit) const {
  if (!open_table()) return {};
  const toml::table& table = *place_->node->as_table();
  if (std::ssize(table) > limit) {
    fault(fmt::format("has {} entries; the limit is {}", table.size(), limit));
    return {};
  }
  std::vector<std::pair<std::string, Value>> entries;
  for (const auto& [name, node] : table) {
    const Place place = contents_->place_in(*place_, &node, member_key(place_->key, name.str()));
    entries.emplace_back(name.str(), Value(*contents_, place));
  }
  return entries;
}

std::optional<std::string> Value::text() const {
  if (is_text()) return place_->node->value<std::string>();
  must_be("a string");
  return std::nullopt;
}

std::optional<std::string> Value::label() const {
  if (is_integer()) return spelling(*place_->node);
  if (is_text()) return text();
  must_be("a string or an integer");
  return std::nullopt;
}

std::optional<std::int64_t> Value::integer(std::int64_t least, std::int64_t most) const {
  if (!*this) return std::nullopt;
  auto value = place_->node->value_exact<std::int64_t>();
  // People write 1e4 for a count.
  if (const auto real = place_->node->value_exact<double>();
      real && std::abs(*real) < 0x1p53 && *real == std::floor(*real)) {
    value = static_cast<std::int64_t>(*real);
  }
  if (value && least <= *value && *value <= most) return value;
  must_be(most == std::numeric_limits<std::int64_t>::max()
              ? fmt::format("an integer of {} or more", least)
              : fmt::format("an integer from {} to {}", least, most));
  return std::nullopt;
}

std::optional<double> Value::number() const {
  if (!*this) return std::nullopt;
  if (const auto* whole = place_->node->as_integer()) return static_cast<double>(whole->get());
  const auto value = place_->node->value_exact<double>();
  if (value && std::isfinite(*value)) return value;
  must_be("a finite number");
  return std::nullopt;
}

std::optional<bool> Value::boolean() const {
  if (*this && place_->node->is_boolean()) return place_->node->value<bool>();
  must_be("true or false");
  return std::nullopt;
}

void Value::fault(std::string_view cause) const {
  contents_->faults.push_back({place_->origin, fmt::format("{} {}", place_->key, cause)});
}

void Value::must_be(std::string_view expected) const {
  if (!*this) return;
  constexpr std::size_t shown_length = 100;
  std::string shown = spelling(*place_->node);
  if (shown.size() > shown_length) shown = shown.substr(0, shown_length) + "...";
  fault(fmt::format("must be {}, not {}", expected, shown));
}

}  // namespace gyrus::config
