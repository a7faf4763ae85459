#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gyrus/config/settings.hpp"
#include "gyrus/io/array_file.hpp"

namespace gyrus::analysis {

struct ResponseFile {
  io::ArraySource source;
  Range rows;  ///< of the subject's samples
  bool sequential;
  Index cache_bytes;
};

/// What the headers say of one subject's responses.
struct Subject {
  std::string id;
  std::vector<ResponseFile> files;
  std::vector<Range> runs;
  Index voxels = 0;
  std::shared_ptr<const io::Space> space;  ///< null without a mask or images
  std::vector<Range> tiles;
  Range strands;  ///< one per tile

  [[nodiscard]] Index samples() const { return runs.back().end; }
  [[nodiscard]] Range strand_of(Range tile) const {
    return Range{0, 1}.shifted(strands.begin + tile.begin / tiles.front().size());
  }
};

/// Tiles depend on the study and on `tile_bytes` alone, never on the ranks or the memory budget.
std::vector<Subject> open_subjects(const config::Data& data, Index tile_bytes);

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
