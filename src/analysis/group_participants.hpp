#pragma once

#include "gyrus/config/groups.hpp"
#include "gyrus/io/text_table.hpp"
#include "gyrus/stats/group_model.hpp"

namespace gyrus::analysis {

/// Who takes part in a test, and what is asked of them.
struct GroupDesign {
  Indices subjects;  ///< the model's rows
  stats::GroupModel model;
  std::string effect = "the mean";    ///< in words
  std::vector<std::string> left_out;  ///< the subjects who lack a value that it needs
};

/// The participants table, joined to the subjects by name.
class Participants {
 public:
  /// Refuses a table that lacks a subject, or has two rows for one. There need be no table.
  Participants(const config::Groups& groups, std::vector<std::string> subjects);

  /// The subjects that the table lists, in its order and without BIDS's "sub-".
  static std::vector<std::string> listed(const config::Groups& groups);

  [[nodiscard]] GroupDesign design(const config::GroupTest& test) const;

 private:
  using Column = std::vector<std::string>;

  [[nodiscard]] Column cells(const std::string& column, const Indices& subjects) const;
  [[nodiscard]] Vector numbers(const std::string& column, const Indices& subjects) const;
  [[nodiscard]] Matrix regressors(const std::string& column, const Indices& subjects) const;
  /// Keeps the subjects who have one of these values.
  void select(Indices& subjects, const std::string& column, const Column& values) const;
  [[nodiscard]] Column levels_of(const config::GroupTest& test, const Indices& subjects) const;

  std::vector<std::string> ids_;
  double coverage_;
  io::TextTable table_;
  Indices rows_;  ///< per subject
};

}  // namespace gyrus::analysis
