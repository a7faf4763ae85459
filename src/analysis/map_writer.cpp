#include "map_writer.hpp"

#include <fmt/core.h>

#include "gyrus/io/map_files.hpp"

namespace gyrus::analysis {

MapPlace::MapPlace(const Subject& shape, bool is_group, const std::string& map)
    : shape_(shape),
      group_(is_group ? "/group/" + map : fmt::format("/subjects/{}/{}", shape.id, map)),
      subject_(is_group ? "group" : shape.id),
      map_(map) {}

io::MapEntry MapPlace::entry(const std::string& measure, io::MapEntry::Use use) const {
  return {subject_, map_, measure, shape_.voxels, shape_.space, use};
}

void MapPlace::declare(io::Layout& layout, const std::string& measure) const {
  layout.maps.push_back(entry(measure));
  layout.datasets.push_back({path(measure), io::Element::float32, {shape_.voxels}});
}

void MapPlace::declare_test(io::Layout& layout, Index draws) const {
  for (const char* measure : {"p", "p_fwer", "q"}) {
    layout.datasets.push_back({path(measure), io::Element::float64, {shape_.voxels}});
  }
  declare(layout, "statistic");
  layout.datasets.push_back({path("null_max"), io::Element::float32, {draws}});
}

void MapPlace::write(const engine::Output& output, const std::string& measure,
                     const Eigen::ArrayXf& values) const {
  write_detail(output, measure, values);
  show_map(output, entry(measure), values);
}

void MapPlace::write_test(const engine::Output& output, const stats::Tally& tally,
                          const stats::PValues& p, const std::string& effect_name,
                          const Eigen::ArrayXf& effect) const {
  write_p(output, "p", p.uncorrected);
  write_p(output, "p_fwer", p.family_wise);
  write_p(output, "q", stats::false_discovery_rates(p.uncorrected));
  write(output, "statistic", tally.observed);
  write_region(output, path("null_max"), {{0, tally.maxima.size()}}, tally.maxima);
  write_significant(output, effect_name + "-significant", p.family_wise, effect, tally.two_sided);
}

void MapPlace::write_p(const engine::Output& output, const std::string& measure,
                       const Array& p) const {
  write_region(output, path(measure), {{0, shape_.voxels}}, p);
  // Zero outside the mask would read as significant.
  write_image(output, measure, p.cast<float>(), NAN);
}

void MapPlace::write_detail(const engine::Output& output, const std::string& measure,
                            const Eigen::ArrayXf& values) const {
  write_region(output, path(measure), {{0, shape_.voxels}}, values);
  write_image(output, measure, values, 0);
}

void MapPlace::write_significant(const engine::Output& output, const std::string& measure,
                                 const Array& p, const Eigen::ArrayXf& effect,
                                 bool two_sided) const {
  const Eigen::ArrayXf passing =
      (p <= significance)
          .select(two_sided ? effect : Eigen::ArrayXf((effect > 0).select(effect, 0)), 0);
  write_image(output, measure, p.isNaN().select(NAN, passing), 0);
}

void MapPlace::write_image(const engine::Output& output, const std::string& measure,
                           const Eigen::ArrayXf& values, float outside) const {
  if (!shape_.space) return;
  io::write_map_files(output.maps, {subject_, map_, measure}, *shape_.space,
                      {values.data(), static_cast<std::size_t>(values.size())}, outside);
}

std::string name_of(const io::MapEntry& entry) {
  return fmt::format("{}/{}/{}/{}", entry.subject, entry.map, entry.measure,
                     static_cast<int>(entry.use));
}

void show_map(const engine::Output& output, const io::MapEntry& entry,
              const Eigen::ArrayXf& values) {
  if (output.on_map) output.on_map(name_of(entry), {values.data(), values.data() + values.size()});
}

MapCost::MapCost(const Subject& shape) {
  const auto voxels = static_cast<double>(shape.voxels);
  const auto grid = static_cast<double>(shape.space ? shape.space->cells() : 0);
  cost = 1e7 + 1000 * grid + 3000 * voxels;
  bytes = 100 * voxels + 12 * grid;
}

Passing::Passing(const stats::PValues& p)
    : least_p(p.family_wise.minCoeff<Eigen::PropagateNumbers>()) {
  if (!std::isnan(least_p)) voxels = static_cast<double>((p.family_wise <= significance).count());
}

double mean_of_numbers(const Eigen::ArrayXf& values) {
  return values.isNaN().select(0, values).cast<double>().sum() /
         static_cast<double>((!values.isNaN()).count());
}

}  // namespace gyrus::analysis
