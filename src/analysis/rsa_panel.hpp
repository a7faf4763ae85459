#pragma once

#include "rsa_study.hpp"

namespace gyrus::analysis::similarity {

/// A matrix for each subject and region, subject by subject, and then the group's mean matrices.
/// A lone matrix stands for all of them.
class Panel {
 public:
  /// `matrices` are the subjects' alone. The group's are means over the `members`, by default all.
  Panel(std::vector<rsa::Rdm> matrices, Index regions, rsa::Measure measure, Indices members = {});
  Panel(rsa::Rdm lone, rsa::Measure measure);

  [[nodiscard]] Index size() const { return std::ssize(all_); }
  [[nodiscard]] const rsa::Scored& operator[](Index target) const {
    return all_[size() == 1 ? 0 : target];
  }
  [[nodiscard]] std::span<const rsa::Scored> all() const { return all_; }
  [[nodiscard]] Panel among(const Indices& items, const Indices& members = {}) const;

 private:
  Index regions_;
  Index of_subjects_;
  std::vector<rsa::Scored> all_;
};

/// Layers x targets.
Matrix compare(std::span<const Panel> layers, const Panel& measured);

/// Layers x targets: half the width of the 95% interval, from the spread over samples of the items,
/// the subjects or both, drawn with replacement. NaN where nothing is resampled.
Matrix bootstrap_margins(const Study& study, std::span<const Panel> layers, const Panel& measured);

}  // namespace gyrus::analysis::similarity
