#pragma once

#include "bytes.hpp"
#include "elements.hpp"
#include "gyrus/io/array_file.hpp"

// Binary arrays of any rank and order, and how they become matrices with a row per sample.
namespace gyrus::io {

/// An array as it lies in its file: slices along the slowest axis.
class StoredArray {
 public:
  virtual ~StoredArray() = default;

  [[nodiscard]] Index slices() const { return first_fastest ? shape.back() : shape.front(); }
  [[nodiscard]] Index slice_size() const;
  /// The same `part` of each slice. Beyond two dimensions, a part is the whole slice.
  virtual void read(Range slices, Range part, std::span<double> out) = 0;

  Indices shape;               ///< as the program that saved it shows it
  bool first_fastest = false;  ///< the order of Fortran and MATLAB
  bool sequential = false;     ///< this and the rest are as in ArrayFile
  Index cache_bytes = 0;
  std::optional<double> time_step;
};

/// An array whose elements are read by their place in the order of storage.
class LinearArray : public StoredArray {
 public:
  void read(Range slices, Range part, std::span<double> out) override;

 private:
  virtual void read_elements(Index first, std::span<double> out) = 0;
};

/// Elements that follow one another from `offset` on. The size is checked at once.
class RawArray : public LinearArray {
 public:
  RawArray(std::unique_ptr<Bytes> bytes, Index offset, Decoder decoder, Indices sizes,
           bool is_first_fastest);

 private:
  void read_elements(Index first, std::span<double> out) override;

  std::unique_ptr<Bytes> bytes_;
  Index offset_;
  Decoder decoder_;
  std::vector<std::byte> stored_;  ///< a piece, or everything where there is a cache
};

/// The count of elements, saturating as `claimed_size` does.
Index element_count(const Indices& shape);

/// A vector is one column. Three or four dimensions are volumes on the grid of the source's space.
std::unique_ptr<ArrayFile> as_matrix(std::unique_ptr<StoredArray> stored,
                                     const ArraySource& source);

struct ArrayEntry {
  std::string name;
  Indices shape;
};

/// Among a file's arrays of real numbers: the one that the source names, or else the only one
/// that it can mean. Refuses with the options.
Index choose_array(const ArraySource& source, const std::vector<ArrayEntry>& entries);

}  // namespace gyrus::io
