#pragma once

#include <optional>
#include <span>
#include <vector>

#include "record_reader.hpp"

namespace gyrus::io {

/// The first rows of a table, split by one separator.
struct Sample {
  Sample(const std::filesystem::path& file, char separated_by);

  /// The later half, which is data even where titles and a header come first.
  [[nodiscard]] std::span<const Record> body() const;

  char separator;
  std::vector<Record> records;  ///< without the comments at the top
  std::optional<Record> last_comment;
  Index width = 0;  ///< the commonest count of cells in the body
};

/// The sample under the separator that makes the most regular table.
Sample sample_table(const std::filesystem::path& file);

bool has_text(const Record& record);
bool has_number(const Record& record);

}  // namespace gyrus::io
