#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"
#include "gyrus/io/space.hpp"

namespace gyrus::io {

/// A matrix on disk with one row per sample. Opening checks the header against the file's size.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index columns() const = 0;
  /// Empty unless the format names its columns.
  [[nodiscard]] virtual std::vector<std::string> column_names() const { return {}; }
  /// True where the columns are already those of ArraySource::columns.
  [[nodiscard]] virtual bool picks_columns() const { return false; }
  /// True where any read costs a pass over the file (gzip, text, compressed HDF5). Read such a
  /// file once: all columns, in ascending rows. Damage may only show when the last row is read.
  [[nodiscard]] virtual bool sequential() const { return false; }
  /// What reading holds beside the block asked for.
  [[nodiscard]] virtual Index cache_bytes() const { return 0; }
  /// What to add to a complaint about the count of rows; empty if nothing was left out of it.
  [[nodiscard]] virtual std::string row_count_hint() const { return {}; }
  /// The seconds between rows, where the header gives both a step and its unit.
  [[nodiscard]] virtual std::optional<double> time_step() const { return std::nullopt; }
  /// A table's first column where that is an unnamed index of text; else empty.
  [[nodiscard]] virtual std::vector<std::string> row_names() const { return {}; }
  /// Fills `out` row by row. A missing value reads as NaN.
  virtual void read(Range rows, Range columns, std::span<double> out) = 0;
};

struct ArraySource {
  std::filesystem::path file;
  std::string dataset;               ///< of HDF5, MATLAB or NPZ; empty means the only matrix
  std::vector<std::string> columns;  ///< tables: only these, in this order; empty means all
  /// The columns are this space's voxels, where the file has all of its cells. May be null.
  std::shared_ptr<const Space> space;
  /// Arrays: all axes after the first become the columns, the last fastest.
  bool flatten = false;
};

/// An array, an image or a text table, by the file's extension.
std::unique_ptr<ArrayFile> open_array(const ArraySource& source);

}  // namespace gyrus::io
