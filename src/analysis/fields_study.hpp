#pragma once

#include "clip_results.hpp"
#include "clip_splits.hpp"
#include "gyrus/agents/scores.hpp"

namespace gyrus::analysis::fields {

inline constexpr const char* saved_inputs = "a pair of agents";

struct Study {
  explicit Study(const config::Settings& given);

  /// The pairs of a split's training clips. Where all of them interact throughout, `strangers` gets
  /// pairs of agents from different clips, to show independence.
  [[nodiscard]] std::vector<const agents::LabelledPair*> training(
      Index split, std::vector<agents::LabelledPair>& strangers) const;
  [[nodiscard]] Index steps() const { return clips->steps.back().end; }
  /// Zeros in the shapes of the fields' and the baselines' weights.
  [[nodiscard]] Matrices blank_weights() const;

  config::Settings settings;
  config::InteractiveFields wanted;
  std::shared_ptr<const Clips> clips;
  std::vector<agents::LabelledPair> pairs;  ///< with no labels where a clip has none
  Indices labels;                           ///< 1 where most of a clip interacts; -1 without labels
  Vector ratings;                           ///< by step; NaN without any
  ClipSplits folds;
  Matrices saved;
  std::vector<std::filesystem::path> saved_files;
};

}  // namespace gyrus::analysis::fields
