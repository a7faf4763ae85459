#include "simulate_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "gyrus/io/npy.hpp"

namespace gyrus::analysis::simulation {
namespace {

/// The share of a voxel's tuning that all subjects have in common.
constexpr double shared_tuning = 0.7;
constexpr double voxel_size = 3;

/// The voxels nearest the centre of a cube.
io::Space ball_of(Index voxels) {
  const auto side = static_cast<Index>(std::cbrt(2.0 * static_cast<double>(voxels))) + 3;
  const double centre = static_cast<double>(side - 1) / 2;
  const double corner = -centre * voxel_size;
  io::Space space{
      .shape = {side, side, side},
      .affine = {voxel_size, 0, 0, corner, 0, voxel_size, 0, corner, 0, 0, voxel_size, corner},
      .voxels = indices_in({0, side * side * side})};
  std::ranges::stable_sort(space.voxels, {}, [&](Index cell) {
    const Eigen::Array3<Index> place(cell % side, cell / side % side, cell / side / side);
    return (place.cast<double>() - centre).square().sum();
  });
  space.voxels.resize(voxels);
  std::ranges::sort(space.voxels);
  return space;
}

std::span<const float> span_of(const Tile& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

}  // namespace

Tile gaussian(Index rows, Index columns, RandomStream random) {
  Tile values(rows, columns);
  for (float& value : std::span(values.data(), values.size()))
    value = static_cast<float>(random.normal());
  return values;
}

Tile smooth_series(Index rows, Index columns, double memory, RandomStream random) {
  Tile values = gaussian(rows, columns, random);
  for (Index row = 1; row < rows; ++row) {
    values.row(row) =
        memory * values.row(row - 1) + std::sqrt(1 - memory * memory) * values.row(row);
  }
  return values;
}

Tile tuning(std::uint64_t seed, const std::string& subject, std::uint64_t slab, Index features,
            Index voxels) {
  const auto of = [&](const std::string& whose) {
    return gaussian(features, voxels, {seed, "tuning " + whose, slab});
  };
  return std::sqrt(shared_tuning) * of("") + std::sqrt(1 - shared_tuning) * of(subject);
}

Brain make_brain(const Simulation& wanted, Index driven_slabs,
                 const std::filesystem::path& folder) {
  Brain brain{ball_of(wanted.voxels), split_evenly({0, wanted.voxels}, driven_slabs + 1)};
  Tile truth = Tile::Zero(1, wanted.voxels);
  for (Index slab = 0; wanted.signal > 0 && slab < driven_slabs; ++slab) {
    truth.middleCols(brain.slabs[slab].begin, brain.slabs[slab].size())
        .setConstant(static_cast<float>(slab + 1));
  }
  write_responses(folder / "truth.nii.gz", brain.space, truth);
  write_responses(folder / "mask.nii.gz", brain.space, Tile::Ones(1, wanted.voxels));
  return brain;
}

std::vector<std::string> subject_ids(const Simulation& wanted) {
  std::vector<std::string> ids;
  for (Index subject = 1; subject <= wanted.subjects; ++subject)
    ids.push_back(fmt::format("{:02}", subject));
  return ids;
}

void write_responses(const std::filesystem::path& file, const io::Space& space,
                     const Tile& values) {
  if (file.extension() == ".npy") {
    io::write_npy(file, values.rows(), values.cols(), span_of(values));
  } else {
    io::write_map(file, space, span_of(values), 0);
  }
}

}  // namespace gyrus::analysis::simulation
