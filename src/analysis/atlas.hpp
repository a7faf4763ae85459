#pragma once

#include <span>

#include "subjects.hpp"

namespace gyrus::engine {
struct Job;
}

namespace gyrus::analysis {

/// The regions that a label image, or a table with a label per voxel, marks in each subject.
struct Atlas {
  /// Each region's voxels, ascending. A region that a subject lacks has none.
  using Voxels = std::vector<Indices>;

  Indices labels;                  ///< ascending: all that any subject has, without 0
  std::vector<std::string> names;  ///< the user's text, or else id(region)
  /// Per subject. Those with one file and one space share it.
  std::vector<std::shared_ptr<const Voxels>> voxels;
  std::vector<std::filesystem::path> files;  ///< that it was read from

  [[nodiscard]] Index count() const { return std::ssize(labels); }
  /// "region-LABEL", which is fit for a path as a name may not be.
  [[nodiscard]] std::string id(Index region) const;
  /// Adds its files to the job's inputs, and its memory.
  void add_to(engine::Job& job) const;
};

/// `names` is a table with the columns "index" and "name", as BIDS's dseg.tsv. It must name every
/// label. Uses the subjects' id, voxels and space alone.
Atlas read_atlas(const config::PathPattern& file, const std::optional<config::PathPattern>& names,
                 std::span<const Subject> subjects);

}  // namespace gyrus::analysis
