#include "mapping_partitions.hpp"

#include <bit>

#include "gyrus/config/partitions.hpp"
#include "mapping_null.hpp"
#include "mapping_scores.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Output;
using engine::Records;

struct DerivedMap {
  std::string path;
  std::vector<std::string> measures;
  std::vector<std::string> figures;
  bool needs_tests = false;
  /// Writes the measures, and returns the figures.
  std::function<std::vector<double>(Records&, const Output&, const MapPlace&, Index subject)> write;
};

Index number_of(const Study& study, const std::string& map) {
  return std::ranges::find(study.outline.maps, map) - study.outline.maps.begin();
}

/// What some sets add together is the sum of the parts that lie within them alone. Inclusion and
/// exclusion undo those sums.
DerivedMap shared_part(const SharedStudy& study, const config::Partition& partition,
                       unsigned members) {
  std::vector<std::pair<Index, float>> terms;
  for (unsigned some = members; some > 0; some = (some - 1) & members) {
    terms.emplace_back(number_of(*study, joint_map(partition, some)),
                       std::popcount(members ^ some) % 2 == 0 ? 1 : -1);
  }
  return {.path = "partition/" + partition.name + "/shared/" + joined_name(partition, members),
          .measures = {"r2"},
          .figures = {"mean_r2", "max_r2"},
          .write = [study, terms](Records& records, const Output& output, const MapPlace& place,
                                  Index subject) {
            Eigen::ArrayXf r2 = Eigen::ArrayXf::Zero(study->shape_of(subject).voxels);
            for (const auto& [map, sign] : terms)
              r2 += sign * read_scores(*study, records, subject, map);
            place.write(output, "r2", r2);
            return std::vector<double>{mean_of_numbers(r2), r2.maxCoeff<Eigen::PropagateNumbers>()};
          }};
}

DerivedMap overlap_map(const SharedStudy& study, const SharedTests& tests,
                       const config::Overlap& overlap) {
  return {.path = "overlap/" + overlap.name,
          .measures = {"which"},
          .figures = {"first_only_voxels", "second_only_voxels", "both_voxels", "dice"},
          .needs_tests = true,
          .write = [study, tests, overlap](Records& records, const Output& output,
                                           const MapPlace& place, Index subject) {
            const auto passing = [&](const std::string& path) -> Eigen::ArrayXf {
              const Index map = number_of(*study, path);
              const Array p = tests->read(records, {subject, map}).p.family_wise;
              const Eigen::ArrayXf r2 = read_scores(*study, records, subject, map);
              return p.isNaN().select(NAN, (p <= significance && r2 > 0).cast<float>());
            };
            const Eigen::ArrayXf which = passing(overlap.maps[0]) + 2 * passing(overlap.maps[1]);
            place.write(output, "which", which);
            const auto count = [&](float code) {
              return static_cast<double>((which == code).count());
            };
            return std::vector{count(1), count(2), count(3),
                               2 * count(3) / (count(1) + count(2) + 2 * count(3))};
          }};
}

std::vector<DerivedMap> list_maps(const SharedStudy& study) {
  const config::Partitions& wanted = *study->settings.partitions;
  std::vector<DerivedMap> maps;
  for (const config::Partition& partition : wanted.partitions) {
    for (unsigned members = 1; members < 1U << partition.sets.size(); ++members) {
      if (!std::has_single_bit(members)) maps.push_back(shared_part(study, partition, members));
    }
  }
  for (const config::Overlap& overlap : wanted.overlaps)
    maps.push_back(overlap_map(study, Tests(study).maps, overlap));
  return maps;
}

}  // namespace

engine::Publication derived_maps(const SharedStudy& study) {
  const std::vector<DerivedMap> maps = list_maps(study);
  const auto place_at = [study, maps](const engine::Address& at) {
    return MapPlace(study->shape_of(at.subject), at.subject == study->group(), maps[at.part].path);
  };
  engine::Publication result;
  for (const Index subject : study->mapped_subjects()) {
    for (Index part = 0; part < std::ssize(maps); ++part) {
      if (maps[part].needs_tests && !study->is_tested(subject)) continue;
      const engine::Address at{.subject = subject, .part = part};
      for (const std::string& measure : maps[part].measures)
        place_at(at).declare(result.layout, measure);
      const MapCost each(study->shape_of(subject));
      result.units.push_back({at, 3 * each.cost});
      result.bytes = std::max(result.bytes, 2 * each.bytes);
    }
  }
  result.start = [maps, place_at](Records& records, const Output& output) {
    return [&, maps, place_at](const engine::Unit& unit) {
      const engine::Address& at = unit.address;
      records.put("derived figures", at,
                  maps[at.part].write(records, output, place_at(at), at.subject));
    };
  };
  result.summarise = [study, maps, units = result.units](Records& records) {
    engine::Summary summary;
    for (const engine::Unit& unit : units) {
      const DerivedMap& map = maps[unit.address.part];
      const auto values = records.get<double>("derived figures", unit.address);
      for (std::size_t i = 0; i < values.size(); ++i) {
        summary.figures.push_back(
            {study->id_of(unit.address.subject), map.path, map.figures[i], values[i]});
      }
    }
    return summary;
  };
  return result;
}

}  // namespace gyrus::analysis::mapping
