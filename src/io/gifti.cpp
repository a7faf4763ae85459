#include "gifti.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "cells.hpp"
#include "file.hpp"
#include "formats.hpp"
#include "gifti_image.hpp"
#include "gyrus/io/sites.hpp"
#include "paths.hpp"

namespace gyrus::io {
namespace {

using std::filesystem::path;
using Kind = GiftiImage::Kind;

constexpr Index max_vertices = 10'000'000;
constexpr std::array<const char*, 2> cortices{"CortexLeft", "CortexRight"};

Index count_vertices(const GiftiImage& image) {
  const Index vertices = image.arrays().front().rows;
  for (const GiftiImage::Array& array : image.arrays()) {
    if (array.kind == Kind::vertex_numbers)
      refuse_file(image.file(), "has values for some vertices only; save it with all of them");
    if (array.kind != Kind::values)
      refuse_file(image.file(), "is a mesh, not values on one; a mesh goes in data.mesh");
    if (array.rows != vertices)
      refuse_file(image.file(), "has arrays of {} and of {} vertices", vertices, array.rows);
  }
  if (vertices > max_vertices)
    refuse_file(image.file(), "has {} vertices; the limit is {}", vertices, max_vertices);
  return vertices;
}

/// A file of a pair is named for its side, and may not say otherwise.
std::string structure_of(const GiftiImage& image, std::size_t side, std::size_t sides) {
  if (sides == 1) return image.structure();
  if (image.structure() == cortices[1 - side])
    refuse_file(image.file(), "says that it is {}, but is named for the other", image.structure());
  return cortices[side];
}

class GiftiFile : public ArrayFile {
 public:
  explicit GiftiFile(const path& file) : image_(file), vertices_(count_vertices(image_)) {
    for (const GiftiImage::Array& array : image_.arrays())
      ends_.push_back(ends_.back() + array.columns);
  }

  [[nodiscard]] Index rows() const override { return ends_.back(); }
  [[nodiscard]] Index columns() const override { return vertices_; }
  [[nodiscard]] bool sequential() const override { return true; }
  [[nodiscard]] Index cache_bytes() const override {
    // An array is decoded from its text.
    return image_.bytes() + 2 * image_.bytes() / std::ssize(image_.arrays());
  }

  void read(Range rows, Range columns, std::span<double> out) override {
    if (!check_block(*this, rows, columns, out)) return;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index array = std::ranges::upper_bound(ends_, row) - ends_.begin() - 1;
      image_.read_column(array, row - ends_[array], columns,
                         out.subspan((row - rows.begin) * columns.size(), columns.size()));
    }
  }

 private:
  GiftiImage image_;
  Index vertices_;
  Indices ends_{0};  ///< the samples before each array, then all of them
};

/// The only array of a kind, which has three columns.
std::vector<std::array<double, 3>> read_triples(GiftiImage& image, Kind kind) {
  const auto& arrays = image.arrays();
  const auto found = std::ranges::find(arrays, kind, &GiftiImage::Array::kind);
  if (std::ranges::count(arrays, kind, &GiftiImage::Array::kind) != 1 || found->columns != 3)
    refuse_file(image.file(), "is not a mesh: it needs one array of points and one of triangles");
  if (found->rows > 3 * max_vertices)
    refuse_file(image.file(), "is larger than the limit of {} vertices", max_vertices);
  std::vector<std::array<double, 3>> triples(found->rows);
  std::vector<double> column(found->rows);
  for (Index axis = 0; axis < 3; ++axis) {
    image.read_column(found - arrays.begin(), axis, {0, found->rows}, column);
    for (Index row = 0; row < found->rows; ++row) triples[row][axis] = column[row];
  }
  return triples;
}

Mesh mesh_of(GiftiImage& image) {
  Mesh mesh{.file = image.file(), .points = read_triples(image, Kind::points)};
  for (const auto& point : mesh.points) {
    if (!std::isfinite(point[0] + point[1] + point[2]))
      refuse_file(mesh.file, "has a point that is not finite");
  }
  for (const auto& corners : read_triples(image, Kind::triangles)) {
    auto& triangle = mesh.triangles.emplace_back();
    for (std::size_t i = 0; i < 3; ++i)
      triangle[i] =
          corners[i] >= 0 && corners[i] < max_vertices ? static_cast<std::int32_t>(corners[i]) : -1;
  }
  return mesh;
}

void attach(Space& space, Mesh mesh, const std::string& name) {
  const auto surface = std::ranges::find_if(space.structures, [&](const Structure& part) {
    return part.vertex_count > 0 && !part.mesh &&
           (name.empty() || part.name.empty() || part.name == name);
  });
  if (surface == space.structures.end()) {
    refuse_file(mesh.file, "is a mesh{}{}, but {} has no such surface that lacks one: it holds {}",
                name.empty() ? "" : " of ", name, space.file.string(), describe_cells(space));
  }
  if (std::ssize(mesh.points) != surface->vertex_count) {
    refuse_file(mesh.file, "has {} vertices, but {} lies on a surface of {}", mesh.points.size(),
                space.file.string(), surface->vertex_count);
  }
  for (const auto& triangle : mesh.triangles) {
    if (std::ranges::min(triangle) < 0 || std::ranges::max(triangle) >= surface->vertex_count)
      refuse_file(mesh.file, "has a triangle with a corner that is none of its vertices");
  }
  surface->mesh = std::make_shared<const Mesh>(std::move(mesh));
}

}  // namespace

bool is_gifti(const path& file) {
  return extension_of(file) == ".gii";
}

Space gifti_geometry(const path& file) {
  Space space{.file = file, .format = Format::gifti};
  const std::vector<path> files = hemispheres_of(file);
  for (std::size_t side = 0; side < files.size(); ++side) {
    const GiftiImage image(files[side]);
    const Index vertices = count_vertices(image);
    space.structures.push_back({structure_of(image, side, files.size()), space.listed_cells,
                                vertices, indices_in({0, vertices})});
    space.listed_cells += vertices;
  }
  return space;
}

std::unique_ptr<ArrayFile> open_gifti(const path& file) {
  return std::make_unique<GiftiFile>(file);
}

Mesh read_mesh(const path& file) {
  GiftiImage image(file);
  return mesh_of(image);
}

void attach_meshes(Space& space, const std::vector<path>& files) {
  for (const path& file : files) {
    if (!is_gifti(file)) refuse_file(file, "a mesh must be a GIFTI surface: .surf.gii");
    const std::vector<path> sides = hemispheres_of(file);
    for (std::size_t side = 0; side < sides.size(); ++side) {
      GiftiImage image(sides[side]);
      attach(space, mesh_of(image), structure_of(image, side, sides.size()));
    }
  }
}

std::string hemisphere_label(const Structure& surface) {
  if (surface.name == cortices[0]) return "L";
  return surface.name == cortices[1] ? "R" : "";
}

void write_gifti(const path& file, const Space& space, std::span<const float> maps) {
  for (const Structure& surface : space.structures) {
    std::vector<std::span<const float>> own;
    for (Index first = surface.first_cell; first < std::ssize(maps); first += space.cells())
      own.push_back(maps.subspan(first, surface.vertex_count));
    const std::string name =
        boost::replace_all_copy(file.filename().string(), "{hemi}", hemisphere_label(surface));
    write_gifti_maps(file.parent_path() / name, surface.name, own);
  }
}

}  // namespace gyrus::io
