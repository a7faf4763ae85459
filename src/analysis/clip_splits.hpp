#pragma once

#include "clips.hpp"

namespace gyrus::analysis {

struct ClipSplit {
  Index repeat = 0;
  Indices train;
  Indices test;
};

/// Which clips train and which are tested. The last split gives the model that is saved.
struct ClipSplits {
  /// `labels` are -1 for a clip that takes no part. Folds hold like shares of each label. Without
  /// anything to train, one split tests all clips.
  ClipSplits(const config::Settings& settings, const Clips& clips, const Indices& labels,
             bool trains);

  [[nodiscard]] Index count() const { return std::ssize(splits); }
  [[nodiscard]] Index last() const { return count() - 1; }

  std::vector<ClipSplit> splits;
  Index repeats = 1;
  Indices groups;  ///< by clip; those of one are held out together
  bool cross_validates = false;
};

}  // namespace gyrus::analysis
