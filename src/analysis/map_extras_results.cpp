#include <fmt/core.h>

#include <bit>

#include "gyrus/config/inference.hpp"
#include "gyrus/io/sites.hpp"
#include "map_extras.hpp"

namespace gyrus::analysis {
namespace {

using engine::Output;
using engine::Records;
using io::Element;

/// A row of the table of clusters.
struct ClusterRow {
  double size, mass, peak_height, peak_effect, peak_voxel, x, y, z, p_fwer_extent, p_fwer_mass;
};

const std::vector<std::string> cluster_columns{
    "size", "mass", "peak_height", "peak_effect",   "peak_voxel",
    "x",    "y",    "z",           "p_fwer_extent", "p_fwer_mass"};

/// The layout of results.h5 is fixed before any cluster is known.
Index rows_in_results(const MapTest& test) {
  return std::min<Index>(test.shape->voxels, 1000);
}

std::vector<ClusterRow> cluster_rows(const MapTest& test, const Landscape& found,
                                     const Verdict& verdict, const Eigen::ArrayXf& effect) {
  std::vector<ClusterRow> rows;
  for (const stats::Cluster& cluster : found.clusters.list) {
    // Where another test must reject too, p may vary within a cluster.
    const auto least = [&](const char* name) {
      const Array& p = verdict.extras.at(name);
      double value = NAN;
      for (const Index voxel : found.clusters.nodes_of(cluster)) value = std::fmin(value, p[voxel]);
      return value;
    };
    const auto [x, y, z] = io::site_of(*test.shape->space, cluster.peak)
                               .position.value_or(std::array<double, 3>{NAN, NAN, NAN});
    rows.push_back({static_cast<double>(cluster.members.size()), cluster.mass,
                    found.heights[cluster.peak], effect[cluster.peak],
                    static_cast<double>(cluster.peak), x, y, z, least("p_fwer_extent"),
                    least("p_fwer_mass")});
  }
  return rows;
}

void write_clusters(const Output& output, const MapTest& test, const Landscape& found,
                    const std::vector<ClusterRow>& rows) {
  const MapPlace place = test.place();
  Eigen::ArrayXf numbers = found.measures[0].observed * 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Index voxel : found.clusters.nodes_of(found.clusters.list[i]))
      numbers[voxel] = static_cast<float>(i + 1);
  }
  place.write_detail(output, "cluster", numbers.abs());
  write_region(output, place.path("cluster_threshold"), {},
               Eigen::Array<float, 1, 1>(found.threshold));
  const Index width = std::ssize(cluster_columns);
  Array table = Array::Constant(rows_in_results(test) * width, NAN);
  for (Index i = 0; i < std::min(std::ssize(rows), rows_in_results(test)); ++i)
    std::ranges::copy(std::bit_cast<std::array<double, 10>>(rows[i]), table.begin() + i * width);
  write_region(output, place.path("clusters"), {{0, rows_in_results(test)}, {0, width}}, table);
}

void add_to_table(engine::Summary& summary, const MapTest& test,
                  const std::vector<ClusterRow>& rows) {
  auto table = std::ranges::find(summary.tables, "clusters", &engine::Table::name);
  if (table == summary.tables.end()) {
    table = summary.tables.insert(table, {"clusters", {"subject", "map", "cluster"}});
    table->header.insert(table->header.end(), cluster_columns.begin(), cluster_columns.end());
    table->header.insert(table->header.end(), {"structure", "vertex"});
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::vector<std::string> cells{test.id(), test.map, std::to_string(i + 1)};
    for (const double value : std::bit_cast<std::array<double, 10>>(rows[i]))
      cells.push_back(std::isnan(value) ? "n/a" : fmt::format("{:.8g}", value));
    const io::Site site = io::site_of(*test.shape->space, static_cast<Index>(rows[i].peak_voxel));
    cells.push_back(site.structure && !site.structure->name.empty() ? site.structure->name : "n/a");
    cells.push_back(site.vertex < 0 ? "n/a" : std::to_string(site.vertex));
    table->rows.push_back(std::move(cells));
  }
}

/// What follows "p_fwer" in the name of a corrected p that gets a row of the summary.
std::optional<std::string> correction_of(const std::string& name) {
  const std::string_view start = "p_fwer";
  return name.starts_with(start) ? std::optional(name.substr(start.size())) : std::nullopt;
}

}  // namespace

double declare_extras(const MapTests& tests, engine::Publication& publication,
                      const MapTest& test) {
  const config::Inference& wanted = *tests.wanted();
  const MapPlace place = test.place();
  io::Layout& layout = publication.layout;
  const Index voxels = test.shape->voxels;
  const auto declare = [&](const std::string& name, Element element, Indices shape) {
    layout.datasets.push_back({place.path(name), element, std::move(shape)});
  };
  const std::vector<std::string> names = extra_names(wanted);
  for (const std::string& name : names) declare(name, Element::float64, {voxels});
  for (const std::string& measure : measure_names(wanted)) {
    if (!measure.empty()) declare("null_max_" + measure, Element::float32, {test.draws});
  }
  if (wanted.clusters) {
    declare("cluster", Element::float32, {voxels});
    declare("cluster_threshold", Element::float32, {});
    declare("clusters", Element::float64, {rows_in_results(test), std::ssize(cluster_columns)});
    layout.texts.push_back({place.path("cluster_columns"), cluster_columns});
  }
  if (wanted.tfce) declare("tfce", Element::float32, {voxels});
  if (wanted.tail) declare("q_tail", Element::float64, {voxels});
  if (wanted.distribution) declare("null", Element::float32, {test.draws, voxels});
  if (wanted.across_maps) {
    layout.texts.push_back({place.path("family"), {}});
    for (const MapTest* other : tests.family(test.key))
      layout.texts.back().values.push_back(other->map);
  }
  const MapCost each(*test.shape);
  const auto maps = static_cast<double>(names.size());
  publication.bytes = std::max(publication.bytes, 2 * each.bytes + landscape_bytes(wanted, test) +
                                                      static_cast<double>(voxels) * 32 * maps +
                                                      64 * static_cast<double>(test.draws));
  return 2 * maps * each.cost +
         (wanted.distribution ? 500 * static_cast<double>(test.draws * voxels) : 0);
}

void write_extras(const MapTests& tests, Records& records, const Output& output,
                  const MapTest& test, const Verdict& verdict, const std::string& effect_name,
                  const Eigen::ArrayXf& effect) {
  const config::Inference& wanted = *tests.wanted();
  const MapPlace place = test.place();
  std::vector<Passing> passing;
  for (const std::string& name : extra_names(wanted)) {
    const Array& p = verdict.extras.at(name);
    place.write_p(output, name, p);
    passing.emplace_back(stats::PValues{.family_wise = p});
    if (const auto correction = correction_of(name); correction && *correction != "_tail") {
      place.write_significant(output, effect_name + "-significant" + *correction, p, effect,
                              test.scale.two_sided);
    }
  }
  records.put(tests.null().name + " extras passing", test.key.address(), passing);
  if (wanted.tail)
    place.write_p(output, "q_tail", stats::false_discovery_rates(verdict.extras.at("p_tail")));
  if (wanted.distribution) write_distribution(tests, records, output, test);

  const Landscape found = read_landscape(tests, records, test, verdict.tally);
  for (const Measure& measure : std::span(found.measures).subspan(1))
    write_region(output, place.path("null_max_" + measure.name), {{0, test.draws}}, measure.maxima);
  if (wanted.tfce) place.write_detail(output, "tfce", found.measures.back().observed);
  if (!wanted.clusters) return;
  const std::vector<ClusterRow> rows = cluster_rows(test, found, verdict, effect);
  write_clusters(output, test, found, rows);
  records.put(tests.null().name + " clusters", test.key.address(), rows);
}

void summarise_extras(const MapTests& tests, engine::Summary& summary, Records& records,
                      const MapTest& test) {
  const std::vector<std::string> names = extra_names(*tests.wanted());
  const auto passing =
      records.get<Passing>(tests.null().name + " extras passing", test.key.address());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto correction = correction_of(names[i])) {
      summary.figures.push_back({test.id(), test.map, "significant_voxels" + *correction,
                                 passing[i].voxels, passing[i].least_p});
    }
  }
  if (tests.wanted()->clusters)
    add_to_table(summary, test,
                 records.get<ClusterRow>(tests.null().name + " clusters", test.key.address()));
}

}  // namespace gyrus::analysis
