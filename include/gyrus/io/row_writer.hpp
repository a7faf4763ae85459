#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gyrus/core/range.hpp"

namespace gyrus::io {

class OutputFile;

/// Writes a matrix of unknown length row by row: as float32 NPY, or else as a tab-separated table
/// under these plain names. It is complete only once `close` has returned.
class RowWriter {
 public:
  RowWriter(std::filesystem::path file, const std::vector<std::string>& columns);
  ~RowWriter();

  void add(std::span<const float> row);
  void close();
  [[nodiscard]] Index rows() const { return rows_; }

 private:
  std::filesystem::path file_;
  std::unique_ptr<OutputFile> out_;
  bool is_npy_;
  Index columns_;
  Index rows_ = 0;
};

}  // namespace gyrus::io
