#pragma once

#include "decoding_places.hpp"
#include "decoding_questions.hpp"
#include "gyrus/decode/cost.hpp"

// In the addresses of units, `part` is a question, `fold` a time slice and `voxels` some places.
namespace gyrus::analysis::decoding {

/// How the work on a question is cut into units, alike in all subjects.
struct Cut {
  Index places = 1;
  Index draws = 1;
};

/// All that the stages share. The group, where there is one, is numbered after the last subject.
struct Study {
  explicit Study(config::Settings checked);

  config::Settings settings;
  TrialStudy data;
  decode::Method method;
  std::vector<Question> questions;
  std::vector<Places> places;  ///< per subject
  std::vector<Cut> cuts;       ///< per question

  [[nodiscard]] bool is_searchlight() const { return settings.decoding->searchlight.has_value(); }
  [[nodiscard]] Index slices() const { return 1 + std::ssize(settings.trials.slices); }
  [[nodiscard]] Index group() const { return std::ssize(data.subjects); }
  [[nodiscard]] bool has_group() const {
    return is_searchlight() ? share_a_space(data.subjects) : group() > 1;
  }
  /// The subjects, and the group if there is one.
  [[nodiscard]] Indices reported() const {
    return indices_in({0, group() + (has_group() ? 1 : 0)});
  }
  /// The subject itself, or all of the group.
  [[nodiscard]] Indices members(Index subject) const {
    return subject == group() ? indices_in({0, group()}) : Indices{subject};
  }
  [[nodiscard]] const Places& places_of(Index subject) const {
    return places[members(subject).front()];
  }
  [[nodiscard]] std::vector<Range> place_ranges(Index subject, Index question) const {
    return split_by_length({0, places_of(subject).count}, cuts[question].places);
  }
  /// One empty range if there are no draws, as every unit also decodes the observed labels.
  [[nodiscard]] std::vector<Range> draw_ranges(Index question) const;
  /// Of one place with this many voxels.
  [[nodiscard]] decode::Cost cost(Index subject, Index question, Index voxels) const;
};

using SharedStudy = std::shared_ptr<const Study>;

}  // namespace gyrus::analysis::decoding
