#pragma once

#include "gyrus/config/band.hpp"

// The rows of a band's files as numbers, before any clock or delay.
namespace gyrus::analysis {

/// In all bands after delays: 16 GiB in double precision.
inline constexpr Index most_feature_values = Index{1} << 31;

struct Columns {
  Matrix values;
  std::vector<std::string> names;  ///< where a format has none, their numbers from 0
};

/// Refuses more values than the limit.
void check_size(const config::Band& band, const std::filesystem::path& file, Index rows,
                Index columns);

/// The place of `name` among `names`, or -1. Another letter case will do.
Index find_name(const std::vector<std::string>& names, const std::string& name);

/// What a file's rows must number, where they are samples.
struct ExpectedRows {
  Index count;
  std::string whose;
};

/// One per file, all with the same columns: they are joined by name, and a category has its
/// indicator in each. `expected` is per file, or empty.
std::vector<Columns> read_columns(const config::Band& band,
                                  const std::vector<std::filesystem::path>& files,
                                  const std::vector<ExpectedRows>& expected);

}  // namespace gyrus::analysis
