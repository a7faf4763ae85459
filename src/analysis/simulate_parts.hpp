#pragma once

#include "gyrus/analysis/simulate.hpp"
#include "gyrus/core/matrix.hpp"
#include "gyrus/core/random.hpp"
#include "gyrus/io/space.hpp"

// What the simulated designs share.
namespace gyrus::analysis::simulation {

inline constexpr double noise_memory = 0.5;

Tile gaussian(Index rows, Index columns, RandomStream random);

/// AR(1) columns of unit variance.
Tile smooth_series(Index rows, Index columns, double memory, RandomStream random);

/// Features x the voxels of one slab. Subjects have most of it in common.
Tile tuning(std::uint64_t seed, const std::string& subject, std::uint64_t slab, Index features,
            Index voxels);

struct Brain {
  io::Space space;
  std::vector<Range> slabs;  ///< the driven ones, and a last one of noise
};

/// Writes mask.nii.gz and truth.nii.gz.
Brain make_brain(const Simulation& wanted, Index driven_slabs, const std::filesystem::path& folder);

std::vector<std::string> subject_ids(const Simulation& wanted);

/// As an image or a matrix, by the file's extension.
void write_responses(const std::filesystem::path& file, const io::Space& space, const Tile& values);

/// The length of a phrase design's time series; 0 if there is no such design.
Index phrase_volumes(const std::string& design);
void simulate_phrases(const Simulation& wanted, const std::filesystem::path& folder);

}  // namespace gyrus::analysis::simulation
