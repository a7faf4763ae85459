#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gyrus/core/range.hpp"

// A checked reader for TOML files. Faults are collected and not thrown, so that the user sees all
// of them at once, and a key that no code asked for is one of them.
namespace gyrus::config {

struct Contents;

/// The value of a key, which may be absent. A getter returns nothing for an absent value, and
/// records a fault for one of the wrong kind. It lives no longer than its Document.
class Value {
 public:
  /// Whether the key is present.
  explicit operator bool() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_integer() const;
  [[nodiscard]] bool is_list() const;

  /// A key of this table. Asking for it is what makes it known.
  Value operator[](const std::string& key) const;
  /// Records a fault if the key is absent.
  [[nodiscard]] Value required(std::string_view reason = "") const;
  /// The items of a list, which may not be empty. Any other value is a list of one.
  [[nodiscard]] std::vector<Value> items(Index limit) const;
  /// A table whose keys are the user's to choose, sorted by key.
  [[nodiscard]] std::vector<std::pair<std::string, Value>> entries(Index limit) const;

  [[nodiscard]] std::optional<std::string> text() const;
  /// Text, or an integer as text.
  [[nodiscard]] std::optional<std::string> label() const;
  [[nodiscard]] std::optional<std::int64_t> integer(
      std::int64_t least, std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  /// Finite.
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> boolean() const;

  /// Records "FILE:LINE: KEY CAUSE".
  void fault(std::string_view cause) const;
  /// Records that the value "must be EXPECTED, not ...".
  void must_be(std::string_view expected) const;

  struct Place;

 private:
  friend class Document;
  Value(Contents& contents, Place place);
  [[nodiscard]] bool open_table() const;

  Contents* contents_;
  std::shared_ptr<const Place> place_;
};

class Document {
 public:
  /// Each override is KEY=VALUE; a value that is not TOML is a string. Refuses a file that cannot
  /// be read or parsed.
  explicit Document(const std::filesystem::path& file,
                    const std::vector<std::string>& overrides = {});
  ~Document();

  [[nodiscard]] Value root() const;
  /// The file as written.
  [[nodiscard]] const std::string& text() const;
  /// Every key, after overrides, with its value in one canonical spelling.
  [[nodiscard]] std::map<std::string, std::string> keys() const;

  /// Throws one InputError that lists the faults recorded so far, if there are any.
  void refuse_faults() const;
  /// The same once everything has been asked for, so that unknown keys are listed too.
  void finish() const;

 private:
  std::unique_ptr<Contents> contents_;
};

}  // namespace gyrus::config
