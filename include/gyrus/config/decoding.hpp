#pragma once

#include "gyrus/config/settings.hpp"

namespace gyrus::config {

struct LabelSet {
  std::string name;
  std::vector<std::string> labels;  ///< empty: all that are not ignored
};

/// Which trials train and which are tested, by their value in a column.
struct Transfer {
  std::string column;
  std::vector<std::string> train;
  std::vector<std::string> test;
};

/// docs/decoding.md describes each key.
struct Decoding {
  // Columns of the trial table.
  std::string label;
  std::string folds;
  std::optional<std::string> blocks;

  std::vector<std::string> ignore;
  std::vector<LabelSet> sets;
  std::vector<std::pair<Index, Index>> comparisons;  ///< of sets: is the first decoded better?
  std::optional<Transfer> transfer;
  bool average = false;

  std::string classifier;
  double cost = 1;
  Index stable_voxels = 0;  ///< 0: all voxels

  std::optional<PathPattern> atlas;
  std::optional<double> searchlight;  ///< its radius in millimetres
};

}  // namespace gyrus::config
