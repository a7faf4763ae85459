#pragma once

#include "gyrus/design/patterns.hpp"
#include "gyrus/engine/job.hpp"
#include "gyrus/io/text_table.hpp"
#include "subjects.hpp"

// One pattern per trial, given as such or made from time series and events. Slice 0 holds the
// trials' own patterns, and slice s the volumes at trials.slices[s - 1] after their onsets.
namespace gyrus::analysis {

/// Distinct texts, numbered in sorted order so that the order of the rows does not matter.
struct Levels {
  explicit Levels(const std::vector<std::string>& values);

  std::vector<std::string> names;
  Indices numbers;  ///< per value

  [[nodiscard]] Index count() const { return std::ssize(names); }
};

/// One subject's trials.
struct Trials {
  /// A row per trial: data.samples, or the events but for fixation. It always has a column "run".
  io::TextTable table;
  Indices runs;  ///< per trial, from 0

  [[nodiscard]] Index count() const { return std::ssize(runs); }
  /// All rows, by the column "repetition" if there is one: the order for design::arrange_repeats.
  [[nodiscard]] Indices by_repetition() const;
};

/// All the voxels of a subject that can be analysed.
struct Patterns {
  Tile values;     ///< trials x those voxels
  Array offsets;   ///< what to add to each to get the analysed values; 0 if they are z-scored
  Indices voxels;  ///< their numbers among the subject's
};

struct TrialStudy {
  /// Reads the headers and the tables, and refuses what is wrong with them.
  TrialStudy(const config::Settings& settings, Index tile_bytes);

  std::vector<Subject> subjects;  ///< whose samples() are volumes, where there are events
  std::vector<Trials> trials;     ///< per subject
  std::vector<design::PatternRecipe> recipes;

  /// A job with its identity, first note and strands, and the stages that make the patterns. A
  /// shard with any strand of a subject has all its tiles. `inputs` are the analysis's own files.
  /// The `averaged` subjects need the same trials, and their mean is one more subject. This
  /// study must outlive the job.
  [[nodiscard]] engine::Job start_job(const config::Settings& settings,
                                      std::vector<config::PathPattern> inputs,
                                      const Indices& averaged = {}) const;

  /// As read_responses; read_offsets tells which voxels can be analysed.
  [[nodiscard]] Tile read_tile(engine::Records& records, Index subject, Range tile,
                               Index slice = 0) const;
  [[nodiscard]] Patterns read_all(engine::Records& records, Index subject, Index slice = 0) const;
  /// Likewise, of the tiles with these numbers.
  [[nodiscard]] Patterns read_tiles(engine::Records& records, Index subject, Range numbers,
                                    Index slice) const;

 private:
  /// The group has the shape of the first subject.
  [[nodiscard]] Index shape_of(Index subject) const {
    return subject == std::ssize(subjects) ? 0 : subject;
  }
};

}  // namespace gyrus::analysis
