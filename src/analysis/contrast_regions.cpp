#include "contrast_regions.hpp"

#include "contrast_fits.hpp"
#include "region_draws.hpp"
#include "responses.hpp"

namespace gyrus::analysis::contrast {
namespace {

using engine::Records;

/// One subject's regions, each as one voxel.
struct Pooled {
  Pooled(const Study& study, const Atlas::Voxels& regions, Records& records, Index subject)
      : region_of(study.subjects[subject].voxels, -1) {
    const Subject& shape = study.subjects[subject];
    for (Index region = 0; region < std::ssize(regions); ++region) {
      for (const Index voxel : regions[region]) region_of[voxel] = region;
    }
    Tile sums = Tile::Zero(shape.samples(), round_up(std::ssize(regions), compute::voxel_multiple));
    for (const Range tile : shape.tiles) {
      const Array offsets = read_offsets(records, subject, tile);
      Indices members;
      for (Index column = 0; column < tile.size(); ++column) {
        if (std::isnan(offsets[column])) region_of[tile.begin + column] = -1;
        if (region_of[tile.begin + column] >= 0) members.push_back(column);
      }
      const Tile responses = read_responses(records, subject, tile);
      for (Index row = 0; row < sums.rows(); ++row) {
        for (const Index column : members)
          sums(row, region_of[tile.begin + column]) += responses(row, column);
      }
    }
    const auto host = compute::make_cpu_device();
    const Tester tester(study, *host, records, subject, study.models(subject));
    terms = tester(*host, compute::Buffer::of_floats(*host, std::move(sums)).block());
  }

  /// Each voxel stands for its region.
  [[nodiscard]] Tile of_tile(Index contrast, Range tile) const {
    const Tile& pooled = terms.at(contrast);
    Tile spread = Tile::Zero(pooled.rows(), round_up(tile.size(), compute::voxel_multiple));
    for (Index column = 0; column < tile.size(); ++column) {
      if (const Index region = region_of[tile.begin + column]; region >= 0)
        spread.col(column) = pooled.col(region);
    }
    return spread;
  }

  Indices region_of;  ///< per voxel; -1 if it has none, or no data
  std::map<Index, Tile> terms;
};

}  // namespace

void add_pooled_tests(engine::Job& job, const SharedStudy& study,
                      const std::shared_ptr<compute::Device>& device) {
  const auto atlas = std::make_shared<const Atlas>(
      read_atlas(study->settings.regions->atlas, std::nullopt, study->subjects));
  atlas->add_to(job);
  Null null = flip_null(study, device);
  const double fitting = fit_stage(study).bytes;
  for (MapTest& test : null.tests) {
    const auto samples = static_cast<double>(test.shape->samples());
    test.cost.per_voxel += 100 * samples / static_cast<double>(study->contrasts());
    test.cost.bytes += fitting + 4 * static_cast<double>(atlas->count()) *
                                     (samples + 100 * static_cast<double>(study->contrasts()));
  }
  null.start = [study, atlas, device](Records& records) -> StatisticSource {
    return [&records, study, atlas, device, latest = engine::Latest<Index, Pooled>()](
               const MapTest& test, Range tile) mutable {
      const TestKey key = test.key;
      const Pooled& pooled = latest(key.subject, [&] {
        return Pooled(*study, *atlas->voxels[key.subject], records, key.subject);
      });
      return std::make_shared<stats::ContrastStatistic>(*device, pooled.of_tile(key.part, tile),
                                                        study->flips(key.subject, key.part));
    };
  };
  add_region_tests(job, study->settings, std::move(null));
}

}  // namespace gyrus::analysis::contrast
