#include "gyrus/io/space.hpp"

#include <cmath>

#include "cells.hpp"
#include "cifti.hpp"
#include "formats.hpp"
#include "gifti.hpp"
#include "gzip.hpp"
#include "image_header.hpp"
#include "paths.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;

constexpr Index max_listed_cells = 100'000'000;

bool is_pair(const path& file) {
  return format_extension(file) == ".hdr" || format_extension(file) == ".img";
}

Space geometry_of(const path& file) {
  return is_gifti(file) ? gifti_geometry(file) : read_geometry(file);
}

/// Of a vector or a volume that is not an image.
Space plain_geometry(const path& file) {
  Space space{.file = file, .format = Format::list};
  const ArraySource source = with_member_apart({hemispheres_of(file).front()});
  if (const auto stored = open_stored(source); stored && stored->shape.size() == 3) {
    std::ranges::copy(stored->shape, space.shape.begin());
    space.listed_cells = element_count(stored->shape);
  } else {
    const auto array = open_array({file});
    space.listed_cells = array->columns() == 1 ? array->rows() : array->columns();
  }
  if (space.listed_cells > max_listed_cells)
    refuse_file(file, "has {} values; a mask's limit is {}", space.cells(), max_listed_cells);
  return space;
}

Space mask_geometry(const path& file, const path& responses) {
  Space own = is_image(file) ? geometry_of(file) : plain_geometry(file);
  if (own.is_grid() || !is_image(responses)) return own;
  Space theirs = geometry_of(responses);
  // Programs flatten a grid in different orders.
  if (theirs.is_grid() && !fills_grid(own)) {
    refuse_file(file, "holds {}, but {} holds {}", describe_cells(own), responses.string(),
                describe_cells(theirs));
  }
  return theirs;
}

void write_nifti(const path& file, const Space& space, std::span<const float> values,
                 float outside) {
  const Index voxels = std::ssize(space.voxels);
  const std::string header = map_header(space, std::ssize(values) / voxels);
  GzipWriter out(file);
  out.write(std::as_bytes(std::span(header)));
  std::vector<float> volume(space.cells(), outside);
  for (; !values.empty(); values = values.subspan(voxels)) {
    for (Index i = 0; i < voxels; ++i) volume[space.voxels[i]] = values[i];
    out.write(std::as_bytes(std::span(volume)));
  }
  out.close();
}

}  // namespace

bool is_image(const path& file) {
  return format_extension(file) == ".nii" || is_pair(file) || is_gifti(file);
}

std::vector<path> files_of(const path& file) {
  if (!is_pair(file)) return hemispheres_of(with_member_apart({file}).file);
  const auto header = read_geometry(file).header;
  return {header->header_file, header->data_file};
}

Space read_mask(const path& file, const path& responses) {
  const auto whole = std::make_shared<Space>(mask_geometry(file, responses));
  // A NIfTI image needs no list of its cells to give them all.
  const bool is_nifti = whole->is_grid() && whole->file == file;
  if (!is_nifti) whole->voxels = indices_in({0, whole->cells()});
  const auto array = open_array({.file = file, .space = is_nifti ? nullptr : whole});
  if (array->rows() > 1 && array->columns() == whole->cells())
    refuse_file(file, "has {} volumes, but a mask must have one", array->rows());
  if (array->rows() != 1 || array->columns() != whole->cells()) {
    refuse_file(file, "holds {} x {} values, but {} holds {}", array->rows(), array->columns(),
                whole->file.string(), describe_cells(*whole));
  }
  Space space = *whole;
  space.file = file;
  space.voxels.clear();
  std::vector<double> values(space.cells());
  array->read({0, 1}, {0, space.cells()}, values);
  for (Index cell = 0; cell < space.cells(); ++cell) {
    if (values[cell] != 0 && !std::isnan(values[cell])) space.voxels.push_back(cell);
  }
  if (space.voxels.empty()) refuse_file(file, "the mask is empty: every voxel is 0 or NaN");
  return space;
}

Space read_grid(const path& file) {
  Space space = geometry_of(file);
  space.voxels = indices_in({0, space.cells()});
  return space;
}

bool same_space(const Space& a, const Space& b) {
  return same_cells(a, b) && a.voxels == b.voxels;
}

void write_map(const path& file, const Space& space, std::span<const float> values, float outside) {
  const std::size_t voxels = space.voxels.size();
  ensure(voxels > 0 && !values.empty() && values.size() % voxels == 0, "a map holds whole volumes");
  ensure(space.format != Format::list, "a map has a geometry");
  if (space.is_grid()) return write_nifti(file, space, values, outside);
  std::vector<float> whole(values.size() / voxels * space.cells(), outside);
  for (std::size_t i = 0; i < values.size(); ++i)
    whole[i / voxels * space.cells() + space.voxels[i % voxels]] = values[i];
  (space.format == Format::gifti ? write_gifti : write_cifti)(file, space, whole);
}

}  // namespace gyrus::io
