#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

// gifticlib, whose header clashes with NIfTI-2's, is used behind these alone.
namespace gyrus::io {

/// The arrays of one GIFTI file. Each is a matrix with a row per vertex or triangle.
class GiftiImage {
 public:
  enum class Kind { values, points, triangles, vertex_numbers };
  struct Array {
    Kind kind;
    Index rows;
    Index columns;
  };

  /// Checks the sizes against the file's, and decodes no values.
  explicit GiftiImage(std::filesystem::path file);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const std::vector<Array>& arrays() const { return arrays_; }
  /// Such as "CortexLeft"; empty if it is not stated.
  [[nodiscard]] const std::string& structure() const { return structure_; }
  /// What all of its values take. The first read decodes them.
  [[nodiscard]] Index bytes() const { return bytes_; }
  void read_column(Index array, Index column, Range rows, std::span<double> out);

 private:
  struct Parsed;

  std::filesystem::path file_;
  std::vector<Array> arrays_;
  std::string structure_;
  Index bytes_ = 0;
  bool old_spelling_ = false;
  std::shared_ptr<const Parsed> decoded_;
};

/// One float32 array per map.
void write_gifti_maps(const std::filesystem::path& file, const std::string& structure,
                      const std::vector<std::span<const float>>& maps);

}  // namespace gyrus::io
