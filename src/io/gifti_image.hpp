#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "elements.hpp"

namespace gyrus::io {

/// The arrays of one GIFTI file. Each is a matrix with a row per vertex or triangle.
///
/// Read with expat, because gifticlib crashes on damaged files and refuses older nibabel's.
class GiftiImage {
 public:
  enum class Kind { values, points, triangles, vertex_numbers };
  enum class Encoding { ascii, base64, compressed };
  struct Array {
    Kind kind;
    Index rows;
    Index columns;
    bool by_column;
    Encoding encoding;
    Decoder decoder;
    std::string values;  ///< decoded; text becomes doubles

    [[nodiscard]] Index bytes() const;
  };

  /// Checks each array's size against its text, and decodes none.
  explicit GiftiImage(std::filesystem::path file);

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const std::vector<Array>& arrays() const { return arrays_; }
  /// Such as "CortexLeft"; empty if it is not stated.
  [[nodiscard]] const std::string& structure() const { return structure_; }
  /// What all of its values take. The first read decodes them.
  [[nodiscard]] Index bytes() const;
  void read_column(Index array, Index column, Range rows, std::span<double> out);

 private:
  class Parser;

  std::filesystem::path file_;
  std::vector<Array> arrays_;
  std::string structure_;
  bool decoded_ = false;
};

/// One float32 array per map.
void write_gifti_maps(const std::filesystem::path& file, const std::string& structure,
                      const std::vector<std::span<const float>>& maps);

}  // namespace gyrus::io
