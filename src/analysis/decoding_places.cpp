#include "decoding_places.hpp"

#include <map>
#include <set>

#include "gyrus/core/error.hpp"

namespace gyrus::analysis::decoding {
namespace {

constexpr Index most_regions = 10'000;
constexpr Index widest_sphere = 10'000;

using Atlas = std::map<Index, Indices>;

Atlas read_atlas(const std::filesystem::path& file, const Subject& subject) {
  const auto array = io::open_array({.file = file, .space = subject.space});
  const Index rows = array->rows();
  const Index columns = array->columns();
  if (std::min(rows, columns) != 1 || rows * columns != subject.voxels) {
    refuse("{}: holds {} x {} values, but an atlas has one for each of the {} voxels of subject {}",
           file.string(), rows, columns, subject.voxels, subject.id);
  }
  std::vector<double> values(subject.voxels);
  array->read({0, rows}, {0, columns}, values);
  Atlas atlas;
  for (Index voxel = 0; voxel < subject.voxels; ++voxel) {
    // An image of scaled integers may hold label 3 as 2.9999999993.
    const double label = std::round(values[voxel]);
    if (std::isnan(label)) continue;
    if (std::abs(label) > 1e15 || std::abs(values[voxel] - label) > 0.01) {
      refuse("{}: holds {:g}, but an atlas has whole numbers; resample it by nearest neighbour",
             file.string(), values[voxel]);
    }
    if (label != 0) atlas[static_cast<Index>(label)].push_back(voxel);
  }
  if (atlas.empty())
    refuse("{}: has no region in the voxels of subject {}", file.string(), subject.id);
  return atlas;
}

std::vector<Places> regions_of(const config::PathPattern& file,
                               const std::vector<Subject>& subjects) {
  std::vector<Atlas> atlases;
  std::set<Index> labels;
  for (const Subject& subject : subjects) {
    for (const auto& region :
         atlases.emplace_back(read_atlas(file.for_subject(subject.id), subject)))
      labels.insert(region.first);
  }
  if (std::ssize(labels) > most_regions)
    refuse("{}: has {} regions; the limit is {}", file.text, labels.size(), most_regions);
  std::vector<Places> all;
  for (Atlas& atlas : atlases) {
    Places& places = all.emplace_back(Places{.count = std::ssize(labels)});
    for (const Index label : labels) {
      places.names.push_back(fmt::format("region-{}", label));
      places.widest = std::max(places.widest, std::ssize(atlas[label]));
      places.regions.push_back(std::move(atlas[label]));
    }
  }
  return all;
}

Places spheres_of(double radius, const Subject& subject) {
  if (!subject.space) {
    refuse("{}: a searchlight needs to know where the voxels lie; give images, or data.mask",
           subject.files.front().source.file.string());
  }
  const io::Space& space = *subject.space;
  const Eigen::Matrix3d axes =
      Eigen::Matrix<double, 3, 4, Eigen::RowMajor>::Map(space.affine.data()).leftCols<3>();
  decode::Spheres spheres(space.shape, axes, space.voxels, radius);
  const Index size = spheres.size();
  if (size < 2 || size > widest_sphere) {
    refuse("{}: a searchlight of radius {:g} mm holds {} of its voxels; it takes 2 to {}",
           space.file.string(), radius, size, widest_sphere);
  }
  return {.spheres = std::move(spheres), .count = subject.voxels, .widest = size};
}

}  // namespace

std::vector<Places> make_places(const config::Decoding& decoding,
                                const std::vector<Subject>& subjects) {
  if (decoding.atlas) return regions_of(*decoding.atlas, subjects);
  std::vector<Places> all;
  all.reserve(subjects.size());
  for (const Subject& subject : subjects) {
    all.push_back(decoding.searchlight ? spheres_of(*decoding.searchlight, subject)
                                       : Places{.names = {""},
                                                .regions = {indices_in({0, subject.voxels})},
                                                .count = 1,
                                                .widest = subject.voxels});
  }
  return all;
}

}  // namespace gyrus::analysis::decoding
