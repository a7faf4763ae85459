#include "gyrus/io/array_file.hpp"

#include "file.hpp"
#include "formats.hpp"

namespace gyrus::io {
namespace {

constexpr Index max_extent = 1'000'000'000;

std::unique_ptr<ArrayFile> open_by_extension(const ArraySource& source) {
  const std::string extension = extension_of(source.file);
  if (extension == ".npy") return open_npy(source);
  if (extension == ".h5" || extension == ".hdf5" || extension == ".hdf") return open_hdf5(source);
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt") return open_table(source);
  if (is_image(source.file)) return open_image(source);
  refuse_file(source.file,
              "has no known extension; use .npy, .h5, .hdf5, .hdf, .nii, .nii.gz, .hdr, .img, "
              ".csv, .tsv or .txt");
}

}  // namespace

std::unique_ptr<ArrayFile> open_array(const ArraySource& source) {
  auto array = open_by_extension(source);
  const Index rows = array->rows();
  const Index columns = array->columns();
  if (rows == 0 || columns == 0) {
    refuse_file(source.file, "holds no values: it has {} rows and {} columns", rows, columns);
  }
  if (rows > max_extent || columns > max_extent) {
    refuse_file(source.file, "has {} rows and {} columns; the limit of each is {}", rows, columns,
                max_extent);
  }
  return array;
}

bool check_block(const ArrayFile& array, Range rows, Range columns, std::span<const double> out) {
  const auto inside = [](Range range, Index extent) {
    return 0 <= range.begin && range.begin <= range.end && range.end <= extent;
  };
  ensure(inside(rows, array.rows()) && inside(columns, array.columns()),
         "a block lies inside its array");
  ensure(std::ssize(out) == rows.size() * columns.size(), "a buffer has the size of its block");
  return !out.empty();
}

}  // namespace gyrus::io
