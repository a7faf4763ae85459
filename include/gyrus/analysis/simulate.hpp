#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "gyrus/core/range.hpp"

namespace gyrus::analysis {

/// Subjects watching one film, or reading phrases. Each band of the film, or each basic model of
/// composition, drives one slab of the brain, and a last slab is noise.
struct Simulation {
  std::string design = "film";  ///< or "adjective-noun", "noun-noun" or "planted"
  Index subjects = 4;
  Index runs = 2;
  Index volumes = 400;  ///< per run
  Index voxels = 2000;
  Indices bands{40, 4, 1};
  std::vector<std::string> features;  ///< FILE or FILE:/DATASET, in place of random bands
  double correlation = 0.8;  ///< of the later bands' columns with mixtures of the first band's
  double signal = 0.15;      ///< the driving features' share of a voxel's variance
  double tr = 1.5;
  std::uint64_t seed = 1;
  std::string format = "nii.gz";  ///< or "npy"
};

/// Writes responses, features, mask.nii.gz, truth.nii.gz and config.toml to a new or empty folder.
void simulate(const Simulation& simulation, const std::filesystem::path& folder);

}  // namespace gyrus::analysis
