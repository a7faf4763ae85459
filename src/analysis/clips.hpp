#pragma once

#include "gyrus/agents/tracks.hpp"
#include "gyrus/config/trajectories.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {

/// The clips of a trajectory table, each on an even clock.
struct Clips {
  /// In the order of the clips table, or else of the trajectories.
  explicit Clips(const config::Trajectories& wanted);

  [[nodiscard]] Index count() const { return std::ssize(clips); }
  /// A column of the clips table, by clip.
  [[nodiscard]] std::vector<std::string> texts(const std::string& column) const;
  /// Refuses a missing value.
  [[nodiscard]] Vector numbers(const std::string& column) const;
  /// The clip of each row of another table; -1 where the study has no such clip.
  [[nodiscard]] Indices of_rows(const io::TextTable& other) const;
  [[nodiscard]] double bytes() const;

  std::vector<std::string> names;
  std::vector<agents::Clip> clips;
  std::vector<agents::Clock> clocks;
  std::vector<Range> steps;           ///< of each clip, among those of all
  double step = 0;                    ///< in the table's unit of time
  std::vector<std::string> entities;  ///< empty where each clip has a pair of its own
  std::vector<std::string> columns;   ///< of the tracks
  std::optional<io::TextTable> table;
  std::vector<std::string> notes;

 private:
  std::string clip_column_;
  Indices rows_;  ///< in `table`
};

}  // namespace gyrus::analysis
