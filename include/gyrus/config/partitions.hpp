#pragma once

#include <array>

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

/// Two or three sets of features whose variance is split into unique and shared parts.
struct Partition {
  std::string name;
  std::vector<Unique> sets;
};

struct Overlap {
  std::string name;
  std::array<std::string, 2> maps;  ///< paths such as "unique/social"
};

struct Partitions {
  std::vector<Partition> partitions;
  std::vector<Overlap> overlaps;
};

/// What the model of one map lacks.
struct Reduction {
  std::string map;
  Unique lacking;
};

/// Bit i of `members` stands for set i: "a+b".
std::string joined_name(const Partition& partition, unsigned members);
/// The map of what those sets add together.
std::string joint_map(const Partition& partition, unsigned members);

/// Of the unique maps, and then of each partition's sets alone and together.
std::vector<Reduction> reductions_of(const Settings& settings);

}  // namespace gyrus::config
