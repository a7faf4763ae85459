#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gyrus/config/settings.hpp"
#include "gyrus/io/array_file.hpp"

namespace gyrus::design {
class Cleaner;
}

namespace gyrus::analysis {

struct ResponseFile {
  io::ArraySource source;
  Range rows;  ///< of the subject's samples
  bool sequential;
  Index cache_bytes;
};

/// What is known of a run beside its volumes.
struct Scan {
  std::string run;      ///< what `{run}` stands for: its BIDS label, or its number from 1
  std::string session;  ///< likewise `{session}`
  double start = 0;     ///< seconds on the events' clock at which its first volume counts as taken
  std::filesystem::path events, confounds;  ///< found in a BIDS folder; else empty
  bool is_bids = false;
};

/// What the headers and the confounds say of one subject's responses. Every acquired volume is a
/// sample, censored or not, so that subjects and features stay aligned.
struct Subject {
  std::string id;
  std::vector<ResponseFile> files;
  std::vector<Range> runs;
  Index voxels = 0;
  std::shared_ptr<const io::Space> space;  ///< null without a mask or images
  std::vector<Range> tiles;
  Range strands;                                   ///< one per tile
  std::vector<Scan> scans;                         ///< per run
  std::shared_ptr<const design::Cleaner> cleaner;  ///< null if nothing is removed
  std::optional<double> smoothing;                 ///< full width at half maximum, in mm
  std::vector<std::filesystem::path> side_files;   ///< its masks, confounds and sidecars

  /// Ascending: the dropped first volumes too. In a tile they hold their run's mean.
  [[nodiscard]] const Indices& censored() const;
  [[nodiscard]] Indices kept() const;
  /// A lone pattern that holds `{run}`, `{session}` or `{events}` gives one file per run.
  [[nodiscard]] std::vector<std::filesystem::path> paths(
      const std::vector<config::PathPattern>& patterns) const;
  [[nodiscard]] Index samples() const { return runs.back().end; }
  [[nodiscard]] Range strand_of(Range tile) const {
    return Range{0, 1}.shifted(strands.begin + tile.begin / tiles.front().size());
  }
};

/// Tiles depend on the study and on `tile_bytes` alone, never on the ranks or the memory budget.
std::vector<Subject> open_subjects(const config::Data& data, Index tile_bytes);

/// Cuts an opened subject's only run into several.
void set_runs(Subject& subject, std::vector<Range> runs, const config::Data& data);

/// Each file once that these subjects' responses, masks, samples and `others` lie in.
std::vector<std::filesystem::path> input_files(const config::Data& data,
                                               const std::vector<Subject>& subjects,
                                               std::vector<config::PathPattern> others);

/// Several subjects with the same voxels.
bool share_a_space(const std::vector<Subject>& subjects);

/// Refuses a file whose rows are not the `expected` samples of `whose`.
void check_rows(const io::ArrayFile& array, const std::filesystem::path& file, Index expected,
                const std::string& whose);

}  // namespace gyrus::analysis
