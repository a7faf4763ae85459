#include "region_stacks.hpp"

#include "map_writer.hpp"

namespace gyrus::analysis {

engine::Publication show_stacks(const std::vector<Subject>& subjects, const Subject& group,
                                const SubjectMaps& maps) {
  using Use = io::MapEntry::Use;
  engine::Publication result;
  std::vector<io::MapEntry>& entries = result.layout.maps;
  for (Index map = 0; map < std::ssize(maps.paths); ++map) {
    for (Index subject = 0; subject < std::ssize(subjects); ++subject) {
      const Subject& shape = maps.read ? subjects[subject] : group;
      entries.push_back({subjects[subject].id, maps.paths[map], "compared", shape.voxels,
                         shape.space, maps.tests_means ? Use::compared_with_zero : Use::compared});
      if (!maps.read)
        entries.push_back(
            {subjects[subject].id, maps.paths[map], "value", shape.voxels, shape.space});
      const auto voxels = static_cast<double>(shape.voxels);
      result.units.push_back({{.subject = subject, .part = map}, 1e6 + 300 * voxels});
      result.bytes = std::max(result.bytes, 40 * voxels);
    }
  }
  const Index each = maps.read ? 1 : 2;
  result.start = [entries, each, read = maps.read, count = std::ssize(subjects)](
                     engine::Records& records, const engine::Output& output) {
    return [&, entries, each, read, count](const engine::Unit& unit) {
      const engine::Address& at = unit.address;
      const auto own = std::span(entries).subspan(each * (at.part * count + at.subject), each);
      Eigen::ArrayXf values(own.front().voxels);
      if (read) {
        values = read(records, at.subject, at.part);
      } else {
        records.read(stacking, at, values);
      }
      for (const io::MapEntry& entry : own) show_map(output, entry, values);
    };
  };
  return result;
}

}  // namespace gyrus::analysis
