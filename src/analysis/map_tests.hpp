#pragma once

#include "gyrus/stats/scale.hpp"
#include "map_writer.hpp"

// Every voxelwise test goes through here. An analysis lists its maps and supplies their statistics;
// the stages, the p-values and all that [null] asks for beyond them follow. Large values reject.
namespace gyrus::analysis {

class MapTests;

/// In the units of Unit::cost.
struct NullCost {
  double setup = 0;      ///< once per test and rank
  double per_voxel = 0;  ///< to load a tile
  double per_draw = 0;   ///< and voxel
  double bytes = 0;      ///< that a source and its statistic hold
};

/// The analysis's own numbers for a test, which also address its units.
struct TestKey {
  Index subject = 0;
  Index part = 0;

  [[nodiscard]] engine::Address address(Range voxels = {}, Range draws = {}) const {
    return {subject, -1, part, voxels, draws};
  }
  auto operator<=>(const TestKey&) const = default;  // NOLINT(*-use-nullptr): false alarm
};

/// A test of another null, on the same voxels.
struct OtherTest {
  std::shared_ptr<const MapTests> tests;
  TestKey key;
  /// If given, its `statistic` and `null_max` are written too, with this in front.
  std::string prefix;
};

/// One map of one subject, or of the group.
struct MapTest {
  TestKey key;
  const Subject* shape = nullptr;  ///< its voxels, tiles, space and id
  bool is_group = false;
  std::string map;  ///< a path such as "unique/social"
  Index draws = 0;
  bool possible = true;  ///< if not, nothing is drawn, and all that is written is NaN
  stats::Scale scale;
  NullCost cost;
  /// Of the units of a tile. Without it, they wait for the merge.
  std::function<Range(Range tile)> strands;
  /// These must reject too. There is no p where the first has none. Where the second has none, or
  /// this test while the first has one, p is 1.
  std::optional<OtherTest> presupposes, confirmed_by;
  bool exhaustive = false;  ///< the draws are all that there are

  [[nodiscard]] std::string id() const { return is_group ? "group" : shape->id; }
  [[nodiscard]] MapPlace place() const { return {*shape, is_group, map}; }
};

/// One worker's statistics, each loaded with a tile. The last one is released before another is
/// asked for, so a source may reload and return the same object.
using StatisticSource =
    std::function<std::shared_ptr<stats::Statistic>(const MapTest&, Range tile)>;

/// Some tests of the same kind. Draw k of one subject's maps must be the same rearrangement in all.
struct Null {
  std::string name;  ///< of its stages and records; no other in the job has it
  std::shared_ptr<compute::Device> device;
  /// In the order in which they are run, so neighbours should share their preparations.
  std::vector<MapTest> tests;
  /// It must keep the tests' shapes alive.
  std::function<StatisticSource(engine::Records&)> start;
  /// The names of all stages that the statistics rest on, if they are cheap enough to run before an
  /// array. Shards can then share the draws of whole maps, which otherwise wait for the merge.
  std::vector<std::string> light_inputs;
};

struct Verdict {
  stats::Tally tally;                   ///< of the test itself
  stats::PValues p;                     ///< with the others that must reject
  std::map<std::string, Array> extras;  ///< likewise, by name, such as "p_fwer_tfce"
};

/// Made by std::make_shared.
class MapTests : public std::enable_shared_from_this<MapTests> {
 public:
  /// Per voxel, what a thresholded image shows.
  using Effect = std::function<Eigen::ArrayXf(engine::Records&, const MapTest&)>;

  MapTests(const config::Settings& settings, Null null);

  [[nodiscard]] const Null& null() const { return null_; }
  /// Null if [null] asks for no extras.
  [[nodiscard]] const config::Inference* wanted() const { return wanted_.get(); }
  /// The possible tests of the same subject.
  [[nodiscard]] std::vector<const MapTest*> family(TestKey key) const;
  [[nodiscard]] bool has(TestKey key) const { return numbers_.contains(key); }
  [[nodiscard]] const MapTest& at(TestKey key) const { return null_.tests[numbers_.at(key)]; }

  /// Call it once the job has the stages that the statistics read, and its strands.
  void add_stages(engine::Job& job) const;

  /// Over all voxels and draws. For later stages, or the publication.
  [[nodiscard]] Verdict read(engine::Records& records, TestKey key) const;
  /// Of the test itself: of one tile, or else of all.
  [[nodiscard]] stats::Tally tally(engine::Records& records, TestKey key, Range tile = {}) const;

  /// Writes every map's effect and test, and their rows of the summary. It is for `append`.
  [[nodiscard]] engine::Publication publication(const std::string& effect_name,
                                                Effect effect) const;

  // Or the parts of that, for an analysis with a publication of its own. They leave out the effect.

  /// Adds datasets and bytes, and returns the cost of `write`.
  double declare(engine::Publication& publication, TestKey key) const;
  /// Its thresholded images show `effect` where that is positive.
  Verdict write(engine::Records& records, const engine::Output& output, TestKey key,
                const std::string& effect_name, const Eigen::ArrayXf& effect) const;
  /// Adds the rows of a test that has been written.
  Passing summarise(engine::Summary& summary, engine::Records& records, TestKey key) const;

 private:
  [[nodiscard]] Verdict read_among(engine::Records& records, TestKey key, Index maps) const;

  Null null_;
  std::shared_ptr<const config::Inference> wanted_;
  std::shared_ptr<const config::Regions> regions_;
  std::map<TestKey, Index> numbers_;
};

using SharedTests = std::shared_ptr<const MapTests>;

}  // namespace gyrus::analysis
