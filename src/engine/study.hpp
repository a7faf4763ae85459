#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gyrus/engine/job.hpp"
#include "gyrus/engine/world.hpp"

namespace gyrus::engine {

/// Of results.h5 and of the files in work/.
inline constexpr std::int64_t format_version = 1;

struct Input {
  std::string file;
  std::string checksum;
  std::string stamp;  ///< its size and times of change when it was read
  std::string piece;  ///< empty: of the whole study
};

/// Checksums of all that a record's content depends on.
struct Salts {
  std::uint64_t whole;
  std::vector<std::uint64_t> pieces;
};

/// A job's identity as a folder remembers it, with its inputs' checksums.
struct Study {
  Origin origin;
  std::map<std::string, std::string> settings;
  std::map<std::string, Index> extents;
  std::map<std::string, std::string> pieces;  ///< their settings, by name
  std::vector<Input> inputs;

  [[nodiscard]] std::string to_json() const;
  /// Whether the text is as `to_json` wrote it.
  static bool is_intact(const std::string& text);
  /// `source` names the text's file in errors.
  static Study from_json(const std::string& text, const std::string& source);

  [[nodiscard]] Salts salts(const Identity& identity) const;
};

/// Collective: the ranks share the reading of the inputs. One that is `known`, with the same
/// stamp, is not read again.
Study identify(const World& world, const Job& job, const std::vector<Input>& known);

struct Comparison {
  std::vector<std::string> changes;  ///< that make it another study
  bool extends = false;
};

Comparison compare(const Study& stored, const Study& wanted, const Identity& identity);

}  // namespace gyrus::engine
