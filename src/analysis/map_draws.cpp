#include "map_draws.hpp"

#include <bit>

#include "gyrus/config/inference.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/io/neighbours.hpp"
#include "gyrus/io/sites.hpp"
#include "gyrus/stats/heights.hpp"
#include "gyrus/stats/tfce.hpp"
#include "shared_stage.hpp"

namespace gyrus::analysis {
namespace {

using config::Inference;
using engine::Address;
using engine::Records;
using engine::Unit;

constexpr Index pilot_draws = 99;
constexpr Index pilot_voxels = 20'000;
constexpr Index most_values_held = Index{1} << 24;
constexpr double most_values_kept = 1e10;

std::string pilot_name(const MapTests& tests) {
  return tests.null().name + " scale";
}
std::string maxima_name(const MapTests& tests) {
  return tests.null().name + " maps";
}
std::string values_name(const MapTests& tests) {
  return tests.null().name + " values";
}

bool needs_pilot(const Inference& wanted, const MapTest& test) {
  return test.possible && wanted.is_spatial() && stats::Heights::needs_knots(test.scale);
}

Address pilot_of(const MapTest& test) {
  return test.key.address({}, {0, std::min(test.draws, pilot_draws)});
}

/// Per voxel and draw.
double draw_cost(const Inference& wanted, const MapTest& test) {
  return test.cost.per_draw + 150 + (wanted.distribution ? 500 : 0) +
         (wanted.tfce ? 600 + 60 * static_cast<double>(wanted.connectivity) : 0);
}

/// Enough to repay loading every tile, within the memory. It does not depend on the count of draws.
Index draws_per_unit(const Inference& wanted, const MapTest& test) {
  const auto voxels = static_cast<double>(test.shape->voxels);
  const double enough = (3e9 / voxels + 10 * test.cost.per_voxel) / draw_cost(wanted, test);
  const double most = std::min(4096.0, most_values_held / voxels);
  return static_cast<Index>(
      std::bit_floor(static_cast<std::size_t>(std::max(1.0, std::min(2 * enough, most)))));
}

/// `fold` is the length of the pilot, which the heights depend on.
std::vector<Address> units_of(const Inference& wanted, const MapTest& test) {
  std::vector<Address> addresses;
  for (const Range draws : split_by_length({0, test.draws}, draws_per_unit(wanted, test))) {
    addresses.push_back(test.key.address({}, draws));
    addresses.back().fold = pilot_of(test).draws.size();
  }
  return addresses;
}

std::vector<stats::Knot> run_pilot(const MapTests& tests, const StatisticSource& source,
                                   const MapTest& test) {
  compute::Device& device = *tests.null().device;
  const Range draws = pilot_of(test).draws;
  const Index step = ceil_div(test.shape->voxels, pilot_voxels);
  Tile sample(1 + draws.size(), ceil_div(test.shape->voxels, step));
  for (const Range tile : test.shape->tiles) {
    const auto statistic = source(test, tile);
    Tile values(sample.rows(), tile.size());
    values.row(0) = stats::download_observed(device, *statistic, tile.size());
    stats::download_draws(device, *statistic, draws, values.bottomRows(draws.size()));
    for (Index voxel = round_up(tile.begin, step); voxel < tile.end; voxel += step)
      sample.col(voxel / step) = values.col(voxel - tile.begin);
  }
  return stats::learn_knots(sample, test.scale.two_sided);
}

stats::Heights read_heights(const MapTests& tests, Records& records, const MapTest& test) {
  if (!needs_pilot(*tests.wanted(), test)) return {test.scale, {}};
  return {test.scale, records.get<stats::Knot>(pilot_name(tests), pilot_of(test))};
}

struct Terrain {
  Terrain(const Inference& wanted, const io::Space& space)
      : graph(io::neighbours_of(space, wanted.connectivity)) {
    if (wanted.tfce) tfce.emplace(graph, wanted.tfce_extent);
  }

  Graph graph;
  std::optional<stats::Tfce> tfce;
};

class WholeMapWorker {
 public:
  WholeMapWorker(const MapTests& tests, Records& records)
      : tests_(tests),
        wanted_(*tests.wanted()),
        records_(records),
        source_(tests.null().start(records)) {}

  void operator()(const Unit& unit) {
    const Address& at = unit.address;
    const MapTest& test = tests_.at({at.subject, at.part});
    maps_.resize(at.draws.size(), test.shape->voxels);
    for (const Range tile : test.shape->tiles) {
      stats::download_draws(*tests_.null().device, *source_(test, tile), at.draws,
                            maps_.middleCols(tile.begin, tile.size()));
    }
    if (wanted_.distribution) records_.put(values_name(tests_), at, maps_);
    if (wanted_.is_spatial()) records_.put(maxima_name(tests_), at, maxima(test));
  }

 private:
  /// Draws x measures.
  std::vector<float> maxima(const MapTest& test) {
    const io::Space* space = test.shape->space.get();
    Terrain& terrain = terrain_(space, [&] { return Terrain(wanted_, *space); });
    const stats::Heights heights = read_heights(tests_, records_, test);
    const float threshold = heights.threshold(wanted_.cluster_p);
    std::vector<float> found;
    for (Index draw = 0; draw < maps_.rows(); ++draw) {
      const std::span<float> map(maps_.row(draw).data(), maps_.cols());
      heights.apply(Eigen::ArrayXf::Map(map.data(), maps_.cols()));
      if (wanted_.clusters) {
        const auto clusters = stats::find_clusters(terrain.graph, map, threshold).list;
        Index extent = 0;
        for (const stats::Cluster& each : clusters) extent = std::max(extent, each.members.size());
        found.push_back(static_cast<float>(extent));
        found.push_back(clusters.empty() ? 0 : static_cast<float>(clusters.front().mass));
      }
      if (terrain.tfce) found.push_back(terrain.tfce->largest(map));
    }
    return found;
  }

  const MapTests& tests_;
  const Inference& wanted_;
  Records& records_;
  StatisticSource source_;
  engine::Latest<const io::Space*, Terrain> terrain_;
  Tile maps_;
};

engine::Stage pilot_stage(const SharedTests& tests) {
  engine::Stage stage{.name = pilot_name(*tests), .uses_device = true};
  for (const MapTest& test : tests->null().tests) {
    if (!needs_pilot(*tests->wanted(), test)) continue;
    const Index voxels = test.shape->voxels;
    const Index sampled = std::min(voxels, pilot_voxels);
    const double per_voxel = test.cost.per_voxel + pilot_draws * (test.cost.per_draw + 100);
    stage.units.push_back({pilot_of(test), test.cost.setup +
                                               per_voxel * static_cast<double>(voxels) +
                                               2000 * static_cast<double>(pilot_draws * sampled)});
    const Index columns = 4 * sampled + 2 * test.shape->tiles[0].size();
    stage.bytes =
        std::max(stage.bytes, test.cost.bytes + static_cast<double>(4 * pilot_draws * columns));
  }
  stage.start = [tests](Records& records) {
    return [&records, tests, source = tests->null().start(records)](const Unit& unit) {
      const MapTest& test = tests->at({unit.address.subject, unit.address.part});
      records.put(pilot_name(*tests), unit.address, run_pilot(*tests, source, test));
    };
  };
  return stage;
}

/// With the measure's maxima, and NaN for a voxel without data.
void add_measure(Landscape& landscape, const std::string& name, const Eigen::ArrayXf& values,
                 const Tile& maxima) {
  const Index column = std::ssize(landscape.measures) - 1;
  landscape.measures.push_back(
      {name, landscape.measures[0].observed.isFinite().select(values, NAN), maxima.col(column)});
}

}  // namespace

void check_whole_maps(const Null& null, const config::Settings& settings) {
  const Inference& wanted = *settings.inference;
  double values = 0;
  for (const MapTest& test : null.tests) {
    values += static_cast<double>(test.draws) * static_cast<double>(test.shape->voxels);
    if (!wanted.is_spatial() || (test.shape->space && io::has_geometry(*test.shape->space)))
      continue;
    refuse(
        "{}: null.{} needs to know which voxels of map {} touch: give images or a NIfTI "
        "data.mask, and data.mesh for surfaces",
        settings.file.string(), wanted.tfce ? "tfce" : "clusters", test.map);
  }
  if (wanted.distribution && values > most_values_kept) {
    refuse(
        "{}: null.distribution would keep {:.2g} values (maps x voxels x draws); the limit is "
        "{:.2g}",
        settings.file.string(), values, most_values_kept);
  }
}

void add_whole_map_stages(engine::Job& job, const SharedTests& tests) {
  const Inference& wanted = *tests->wanted();
  if (!wanted.is_spatial() && !wanted.distribution) return;
  engine::Stage stage{
      .name = maxima_name(*tests),
      .start = [tests](Records& records) { return WholeMapWorker(*tests, records); },
      .uses_device = true,
      .kept = !wanted.distribution};
  Index setup = 0;
  for (const MapTest& test : tests->null().tests) {
    if (!test.possible) continue;
    const auto voxels = static_cast<double>(test.shape->voxels);
    const auto held = static_cast<double>(std::min(test.draws, draws_per_unit(wanted, test)));
    stage.bytes =
        std::max(stage.bytes, test.cost.bytes + 4 * held * voxels + landscape_bytes(wanted, test));
    ++setup;
    for (const Address& at : units_of(wanted, test)) {
      const double drawing = draw_cost(wanted, test) * static_cast<double>(at.draws.size());
      stage.units.push_back({at, voxels * (test.cost.per_voxel + drawing), setup, test.cost.setup});
    }
  }
  if (stage.units.empty()) return;
  std::vector<std::string> inputs = tests->null().light_inputs;
  const bool is_shared = !inputs.empty();
  if (engine::Stage pilot = pilot_stage(tests); !pilot.units.empty()) {
    inputs.push_back(pilot.name);
    job.stages.push_back(std::move(pilot));
  }
  if (is_shared) return add_shared_stage(job, std::move(stage), inputs);
  job.stages.push_back(std::move(stage));
}

std::vector<std::string> measure_names(const Inference& wanted) {
  std::vector<std::string> names{""};
  if (wanted.clusters) names.insert(names.end(), {"extent", "mass"});
  if (wanted.tfce) names.emplace_back("tfce");
  return names;
}

Landscape read_landscape(const MapTests& tests, Records& records, const MapTest& test,
                         const stats::Tally& tally) {
  const Inference& wanted = *tests.wanted();
  Landscape found;
  for (const std::string& name : measure_names(wanted)) {
    if (name.empty() || !test.possible)
      found.measures.push_back({name, tally.observed, tally.maxima});
  }
  if (!test.possible || !wanted.is_spatial()) return found;
  Tile maxima(test.draws, std::ssize(measure_names(wanted)) - 1);
  for (const Address& at : units_of(wanted, test))
    records.read(maxima_name(tests), at, maxima.middleRows(at.draws.begin, at.draws.size()));

  const stats::Heights heights = read_heights(tests, records, test);
  Terrain terrain(wanted, *test.shape->space);
  found.heights = tally.observed;
  heights.apply(found.heights);
  const std::span<const float> map(found.heights.data(), found.heights.size());
  if (wanted.clusters) {
    found.threshold = heights.threshold(wanted.cluster_p);
    found.clusters = stats::find_clusters(terrain.graph, map, found.threshold);
    Eigen::ArrayXf extent = Eigen::ArrayXf::Zero(test.shape->voxels);
    Eigen::ArrayXf mass = extent;
    for (const stats::Cluster& cluster : found.clusters.list) {
      for (const Index voxel : found.clusters.nodes_of(cluster)) {
        extent[voxel] = static_cast<float>(cluster.members.size());
        mass[voxel] = static_cast<float>(cluster.mass);
      }
    }
    add_measure(found, "extent", extent, maxima);
    add_measure(found, "mass", mass, maxima);
  }
  if (terrain.tfce) {
    const std::vector<float> values = terrain.tfce->map(map);
    add_measure(found, "tfce", Eigen::ArrayXf::Map(values.data(), test.shape->voxels), maxima);
  }
  return found;
}

double landscape_bytes(const Inference& wanted, const MapTest& test) {
  const Index voxels = test.shape->voxels;
  const Index written =
      wanted.distribution ? std::min(test.draws, draws_per_unit(wanted, test)) : 0;
  if (!wanted.is_spatial()) return static_cast<double>(4 * written * voxels);
  const Index graph = 8 * test.shape->space->cells() + voxels * (16 + 4 * wanted.connectivity);
  return static_cast<double>(graph + (4 * written + 100) * voxels + 32 * test.draws) +
         (wanted.tfce ? stats::Tfce::bytes(voxels, wanted.connectivity) : 0);
}

void write_distribution(const MapTests& tests, Records& records, const engine::Output& output,
                        const MapTest& test) {
  for (const Address& at : units_of(*tests.wanted(), test)) {
    Tile values = Tile::Constant(at.draws.size(), test.shape->voxels, NAN);
    if (test.possible) records.read(values_name(tests), at, values);
    write_region(output, test.place().path("null"), {at.draws, {0, values.cols()}}, values);
  }
}

}  // namespace gyrus::analysis
