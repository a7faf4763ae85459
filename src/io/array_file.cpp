#include "gyrus/io/array_file.hpp"

#include "columns.hpp"
#include "formats.hpp"
#include "gifti.hpp"
#include "gzip.hpp"
#include "paths.hpp"

namespace gyrus::io {
namespace {

constexpr Index max_extent = 1'000'000'000;

std::unique_ptr<ArrayFile> open_file(const ArraySource& source) {
  if (auto stored = open_stored(source)) return as_matrix(std::move(stored), source);
  if (is_table(source.file)) return open_table(source);
  if (is_gifti(source.file)) return open_gifti(source.file);
  if (is_image(source.file)) return open_image(source);
  refuse_file(source.file,
              "has no known extension; use .nii, .nii.gz, .hdr, .gii, .mat, .npy, .npz, .h5, "
              ".csv, .tsv or .txt. Save a spreadsheet as CSV");
}

std::unique_ptr<ArrayFile> open_hemispheres(const ArraySource& source) {
  const std::vector<std::filesystem::path> files = hemispheres_of(source.file);
  if (files.size() == 1) return open_file(source);
  auto left = open_file({files[0], source.dataset});
  auto right = open_file({files[1], source.dataset});
  if (left->rows() != right->rows()) {
    refuse_file(files[1], "has {} samples, but {} has {}", right->rows(), files[0].string(),
                left->rows());
  }
  return join_columns(std::move(left), std::move(right));
}

void check_extents(const ArrayFile& array, const std::filesystem::path& file) {
  const Index rows = array.rows();
  const Index columns = array.columns();
  if (rows == 0 || columns == 0) {
    refuse_file(file, "holds no values: it has {} rows and {} columns", rows, columns);
  }
  if (rows > max_extent || columns > max_extent) {
    refuse_file(file, "has {} rows and {} columns; the limit of each is {}", rows, columns,
                max_extent);
  }
}

}  // namespace

std::unique_ptr<StoredArray> open_stored(const ArraySource& source) {
  const std::string extension = extension_of(source.file);
  if (extension == ".npy" || extension == ".npy.gz")
    return open_npy(std::make_unique<MaybeGzipFile>(source.file), source.file);
  if (extension == ".npz") return open_npz(source);
  if (extension == ".mat") return open_matlab(source);
  if (extension == ".h5" || extension == ".hdf5" || extension == ".hdf") return open_hdf5(source);
  return nullptr;
}

std::unique_ptr<ArrayFile> open_array(const ArraySource& source) {
  const ArraySource apart = with_member_apart(source);
  auto array = open_hemispheres(apart);
  check_extents(*array, apart.file);
  if (!source.space) return array;
  if (is_gifti(apart.file))
    return fit_to_space(std::move(array), gifti_geometry(apart.file), *source.space);
  return is_image(apart.file) ? std::move(array) : apply_mask(std::move(array), *source.space);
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
