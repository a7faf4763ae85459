#include "gyrus/io/space.hpp"

#include <cmath>

#include "formats.hpp"
#include "gzip.hpp"
#include "image_header.hpp"

namespace gyrus::io {

bool is_image(const std::filesystem::path& file) {
  std::string extension = extension_of(file);
  if (extension.ends_with(".gz")) extension.resize(extension.size() - 3);
  return extension == ".nii" || extension == ".hdr" || extension == ".img";
}

std::vector<std::filesystem::path> files_of(const std::filesystem::path& file) {
  if (!is_image(file)) return {file};
  const auto header = read_geometry(file).header;
  if (header->header_file == header->data_file) return {file};
  return {header->header_file, header->data_file};
}

Space read_mask(const std::filesystem::path& file, const std::filesystem::path& /*responses*/) {
  if (!is_image(file)) refuse_file(file, "a mask must be a NIfTI image: .nii, .nii.gz or .hdr");
  Space space = read_geometry(file);
  if (space.header->volumes != 1) {
    refuse_file(file, "has {} volumes, but a mask must have one", space.header->volumes);
  }
  std::vector<double> values(cell_count(space));
  open_image({.file = file})->read({0, 1}, {0, std::ssize(values)}, values);
  for (Index cell = 0; cell < std::ssize(values); ++cell) {
    if (values[cell] != 0 && !std::isnan(values[cell])) space.voxels.push_back(cell);
  }
  if (space.voxels.empty()) refuse_file(file, "the mask is empty: every voxel is 0 or NaN");
  return space;
}

Space read_grid(const std::filesystem::path& file) {
  Space space = read_geometry(file);
  space.voxels = indices_in({0, cell_count(space)});
  return space;
}

bool same_space(const Space& a, const Space& b) {
  return a.shape == b.shape && same_affine(a, b) && a.voxels == b.voxels;
}

void write_map(const std::filesystem::path& file, const Space& space, std::span<const float> values,
               float outside) {
  const Index voxels = std::ssize(space.voxels);
  ensure(voxels > 0 && !values.empty() && std::ssize(values) % voxels == 0,
         "a map holds whole volumes");
  const std::string header = map_header(space, std::ssize(values) / voxels);
  GzipWriter out(file);
  out.write(std::as_bytes(std::span(header)));
  std::vector<float> volume(cell_count(space), outside);
  for (; !values.empty(); values = values.subspan(voxels)) {
    for (Index i = 0; i < voxels; ++i) volume[space.voxels[i]] = values[i];
    out.write(std::as_bytes(std::span(volume)));
  }
  out.close();
}

}  // namespace gyrus::io
