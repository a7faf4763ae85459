#pragma once

#include "composition_models.hpp"
#include "gyrus/compute/device.hpp"
#include "gyrus/design/stability.hpp"

namespace gyrus::analysis::composition {

/// What is the same for subjects who saw the same items equally often.
struct Cohort {
  PhraseSet set;
  std::vector<Model> models;
  std::optional<Model> product;
};

/// All that the stages of a composition analysis share.
struct Study {
  Study(config::Settings checked, const compute::Device& device);

  config::Settings settings;
  TrialStudy trials;  ///< whose patterns are sorted by item
  std::vector<std::string> levels;
  std::vector<Cohort> cohorts;
  Indices cohort_numbers;  ///< per subject

  [[nodiscard]] const config::Composition& wanted() const { return *settings.composition; }
  [[nodiscard]] Index subjects() const { return std::ssize(trials.subjects); }
  [[nodiscard]] const Cohort& cohort_of(Index subject) const {
    return cohorts[cohort_numbers[subject]];
  }
  /// Spreads a subject's units over its strands, any of which has all its patterns.
  [[nodiscard]] Range strand_of(Index subject, Index unit) const;
  /// Of a subject's trials in single precision.
  [[nodiscard]] double pattern_values(Index subject) const;
  /// How many voxels to select, where the config leaves it at `usual`; 0 for all.
  [[nodiscard]] Index stable_voxels(Index subject, Index usual) const;
};

using SharedStudy = std::shared_ptr<const Study>;

/// One subject's patterns, in all the voxels that can be analysed.
class ItemPatterns {
 public:
  ItemPatterns(const Study& study, engine::Records& records, Index subject, Index slice = 0);
  ItemPatterns(const ItemPatterns&) = delete;

  [[nodiscard]] Index voxels() const { return means_.cols(); }
  /// Items x these voxels: the means over the repeats.
  [[nodiscard]] Matrix means(const Indices& voxels) const;
  /// Over the items. Needs repeats.
  [[nodiscard]] design::Stability stability() const;
  /// The `count` most stable voxels, or all for 0.
  [[nodiscard]] Indices most_stable(Index count) const;

  /// The most that one holds while it is made, for the largest subject.
  static double bytes(const Study& study);

 private:
  const PhraseSet& set_;
  Tile trials_;
  Eigen::MatrixXf means_;
};

/// As in Chang et al. (2009), for the figures that hold nothing out.
inline constexpr Index usual_stable_voxels = 120;

}  // namespace gyrus::analysis::composition
