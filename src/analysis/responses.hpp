#pragma once

#include "gyrus/compute/buffer.hpp"
#include "gyrus/design/patterns.hpp"
#include "gyrus/engine/job.hpp"
#include "subjects.hpp"

// The stages that turn response files into clean tiles, and the ways to read those back.
// The mean of the subjects is one more subject, numbered after the last.
namespace gyrus::analysis {

struct ResponseNeeds {
  bool standardize;
  bool probes;       ///< some voxels from all of a subject's tiles, for its noise model
  Indices averaged;  ///< the subjects whose mean response is wanted
  /// Per subject, if its tiles are to hold patterns in place of its samples.
  std::span<const design::PatternRecipe> recipes;
};

/// `subjects` must outlive the stages.
std::vector<engine::Stage> response_stages(const std::vector<Subject>& subjects,
                                           const ResponseNeeds& needs);

/// Its probes are its share of a sample of `all_voxels`.
void put_tile(engine::Records& records, const engine::Address& address, const Tile& tile,
              const Array& offsets, Index all_voxels);
/// Whether put_tile puts this kind of record.
bool belongs_to_tile(std::string_view kind);

/// Samples x the tile's voxels, padded for a device. Voxels that cannot be analysed are zero.
Tile read_responses(engine::Records& records, Index subject, Range tile);
Tile read_responses(engine::Records& records, Index subject, Range tile, Range rows);

/// What to add to each voxel's responses to undo their centring; NaN if it cannot be analysed.
Array read_offsets(engine::Records& records, Index subject, Range tile);

/// The places of those that are not NaN.
Indices analysed_voxels(const Array& offsets);
/// Only these columns, padded for a device, so that the others cost no time.
Tile packed(Tile responses, const Indices& voxels);

/// Samples x about 200 voxels that can be analysed.
Matrix read_probes(engine::Records& records, Index subject, const Subject& shape);

/// Tiles on a device, kept for as long as its cache allows.
class TileCache {
 public:
  enum class Columns { all, analysed };

  TileCache(compute::Device& device, engine::Records& records, Columns columns = Columns::all)
      : device_(device), records_(records), columns_(columns) {}

  /// Valid until the next call of get.
  compute::Block get(Index subject, Range tile);
  /// Copies the subject's next tile to a device with a cache, which meanwhile works on this one.
  void fetch_after(Index subject, Range tile, const Subject& shape);

 private:
  using Key = std::pair<Index, Range>;

  compute::Buffer load(const Key& key);

  compute::Device& device_;
  engine::Records& records_;
  Columns columns_;
  std::map<Key, compute::Buffer> kept_;
  Index kept_bytes_ = 0;
  compute::Buffer current_;
  std::optional<std::pair<Key, compute::Buffer>> fetched_;
};

/// Of a tile of this subject in single precision.
double tile_bytes(const Subject& subject);

}  // namespace gyrus::analysis
