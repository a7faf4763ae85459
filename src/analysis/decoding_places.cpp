#include "decoding_places.hpp"

#include "atlas.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::analysis::decoding {
namespace {

constexpr Index widest_sphere = 10'000;

std::vector<Places> regions_of(const config::PathPattern& file,
                               const std::vector<Subject>& subjects) {
  const Atlas atlas = read_atlas(file, std::nullopt, subjects);
  std::vector<Places> all;
  all.reserve(subjects.size());
  for (const auto& regions : atlas.voxels) {
    all.push_back({.names = atlas.names,
                   .regions = *regions,
                   .count = atlas.count(),
                   .widest = std::ssize(std::ranges::max(*regions, {}, &Indices::size))});
  }
  return all;
}

Places spheres_of(double radius, const Subject& subject) {
  if (!subject.space || !subject.space->is_grid()) {
    refuse(
        "{}: a searchlight needs to know where the voxels lie; give NIfTI images, or such a "
        "data.mask",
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
