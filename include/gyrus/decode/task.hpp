#pragma once

#include "gyrus/core/shuffles.hpp"
#include "gyrus/decode/classifier.hpp"
#include "gyrus/design/folds.hpp"

// Cross-validated decoding, under the observed labels and under the draws of a null.
namespace gyrus::decode {

struct Trial {
  Index row = 0;  ///< of the patterns
  Index label = 0;
  Index fold = 0;
  Index run = 0;
  Index block = 0;  ///< a label's trials in one block of a run and fold move together in the null
  bool trains = true;
  bool is_tested = true;
};

/// Summed over the folds, in whole numbers so that equal outcomes tie exactly.
struct Score {
  std::int32_t correct = 0;
  std::int32_t half_ranks = 0;  ///< 2 for each class that scores below the true one, 1 for a tie

  bool operator==(const Score&) const = default;
};

/// True classes x predicted classes.
using Confusion = Eigen::Matrix<std::int64_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Decoded {
  std::vector<Score> scores;  ///< per labelling
  Confusion confusion;        ///< of the first
};

/// Which trials train, which are tested, and which may trade labels. It holds no patterns.
class Task {
 public:
  /// Labels run from 0 to classes - 1. With `average`, the trials of a label in a fold make one
  /// sample; otherwise each is a sample.
  Task(std::vector<Trial> trials, Index classes, bool average);

  [[nodiscard]] Index classes() const { return classes_; }
  [[nodiscard]] bool averages() const { return average_; }
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }
  /// The first trial of each.
  [[nodiscard]] const std::vector<Trial>& samples() const { return samples_; }
  /// Of the samples: one for each fold that has any to test.
  [[nodiscard]] const std::vector<design::Split>& splits() const { return splits_; }
  /// False where a draw changes which trials are averaged, and so every pattern.
  [[nodiscard]] bool draws_share_patterns() const { return !regroups_; }

  /// Blocks trade labels within a run, fold and role, so no draw takes a class out of a fold.
  [[nodiscard]] Shuffles shuffles(std::uint64_t seed, Index draws) const;
  /// A labelling gives each block a label.
  [[nodiscard]] const Indices& observed() const { return observed_; }

  /// `patterns` is rows x voxels, less the voxels' `offsets`. Every class must be in every training
  /// set: twice, for the choice of stable voxels.
  [[nodiscard]] Decoded decode(const Method& method, const Tile& patterns, const Array& offsets,
                               const std::vector<Indices>& labellings) const;

  [[nodiscard]] double accuracy(Score score) const { return score.correct / tested_; }
  /// 1 if the true class always ranks first, 0 if last, and 0.5 by chance.
  [[nodiscard]] double rank_accuracy(Score score) const {
    return score.half_ranks / (2 * tested_ * static_cast<double>(classes_ - 1));
  }

 private:
  [[nodiscard]] Tile sample_patterns(const Tile& patterns, const Indices& labelling) const;

  std::vector<Trial> trials_;  ///< by fold, run and row; their blocks are numbered from 0
  Index classes_;
  bool average_;
  Indices observed_;
  Indices strata_;  ///< per block
  std::vector<Trial> samples_;
  Indices sample_of_;  ///< per trial
  bool regroups_ = false;
  std::vector<design::Split> splits_;
  double tested_ = 0;
};

}  // namespace gyrus::decode
