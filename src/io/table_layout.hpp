#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

/// Where the data of a text table are.
struct TableLayout {
  std::filesystem::path file;
  char separator = ',';
  Index first_line = 0;             ///< rows that begin before it are titles or the header
  Index width = 0;                  ///< cells in a row
  Indices cells;                    ///< the cell of each chosen column
  std::vector<std::string> names;   ///< of the chosen columns; empty without a header
  std::optional<Index> label_cell;  ///< of an unnamed index that holds text
};

/// Chooses the `wanted` columns, or all. Without a header, columns answer to "0", "1", ...
TableLayout find_layout(const std::filesystem::path& file, const std::vector<std::string>& wanted);

}  // namespace gyrus::io
