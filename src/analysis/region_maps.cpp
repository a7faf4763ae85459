#include "region_maps.hpp"

#include <utility>

#include "gyrus/config/regions.hpp"
#include "gyrus/core/error.hpp"
#include "publications.hpp"
#include "region_draws.hpp"
#include "region_table.hpp"

namespace gyrus::analysis {
namespace {

using engine::Records;
using Entries = std::vector<io::MapEntry>;
using Use = io::MapEntry::Use;

/// Labels have no mean, and a statistic gets its rows from its test.
bool is_summarised(const io::MapEntry& entry, const config::Regions& wanted) {
  if (entry.subject == "group" && !wanted.is_shared()) return false;
  return entry.use != Use::written ||
         !(entry.measure == "label" || entry.measure.ends_with("statistic"));
}

/// The atlas of every subject and space that has a map, and the regions of each map by its name.
struct Lookup {
  Lookup(const Entries& entries, const config::Regions& wanted) {
    std::map<std::tuple<std::string, const void*, Index>, Index> numbers;
    std::vector<Subject> shapes;
    for (const io::MapEntry& entry : entries) {
      const auto [found, is_new] =
          numbers.try_emplace({entry.subject, entry.space.get(), entry.voxels}, shapes.size());
      if (is_new)
        shapes.push_back({.id = entry.subject, .voxels = entry.voxels, .space = entry.space});
      shape_of[name_of(entry)] = found->second;
    }
    atlas = read_atlas(wanted.atlas, wanted.names, shapes);
  }

  Atlas atlas;
  std::map<std::string, Index> shape_of;
};

using SharedLookup = std::shared_ptr<const Lookup>;

RegionTable::Rows means_of(const SharedLookup& lookup, const io::MapEntry& entry) {
  return {entry.subject, entry.map, entry.measure,
          [regions = lookup->atlas.count(), name = name_of(entry)](Records& records) {
            RegionValues values(regions);
            records.read("means of " + name, {}, values.all);
            return values;
          }};
}

/// The subjects' mean stands for a map of the group with the same name.
void add_written(RegionTable& table, const SharedLookup& lookup, const Entries& entries) {
  std::map<std::pair<std::string, std::string>, std::vector<RegionTable::Rows>> by_name;
  for (const io::MapEntry& entry : entries) {
    if (entry.use == Use::written && entry.subject != "group")
      by_name[{entry.map, entry.measure}].push_back(means_of(lookup, entry));
  }
  for (const auto& named : by_name) table.add_with_mean(named.second);
  for (const io::MapEntry& entry : entries) {
    if (entry.use == Use::written && entry.subject == "group" &&
        by_name[{entry.map, entry.measure}].size() < 2)
      table.add(means_of(lookup, entry));
  }
}

void add_tested(RegionTable& table, const SharedLookup& lookup, const Entries& entries) {
  for (const io::MapEntry& entry : entries) {
    if (entry.use != Use::tested) continue;
    const auto read = [lookup, entry](Records& records) {
      return read_region_test(records, entry, lookup->atlas.labels);
    };
    table.add({entry.subject, entry.map, entry.measure, read, false, true});
  }
}

/// Such entries come map by map, each with all subjects in their order.
void add_compared(RegionTable& table, const SharedLookup& lookup, const Entries& entries,
                  const config::Settings& settings) {
  std::vector<std::string> maps;
  std::vector<std::string> subjects;
  std::vector<std::vector<RegionTable::Read>> reads;
  bool with_zero = false;
  for (const io::MapEntry& entry : entries) {
    if (entry.use != Use::compared && entry.use != Use::compared_with_zero) continue;
    with_zero = entry.use == Use::compared_with_zero;
    if (maps.empty() || maps.back() != entry.map) {
      maps.push_back(entry.map);
      reads.emplace_back();
    }
    if (maps.size() == 1) subjects.push_back(entry.subject);
    reads.back().push_back(means_of(lookup, entry).read);
  }
  if (subjects.size() > 1) table.add_tests(GroupPlan(settings, subjects, maps, with_zero), reads);
}

/// Each map's means become a record as it is written.
void watch_maps(engine::Publication& publication, const SharedLookup& lookup) {
  publication.start = [lookup, start = publication.start](Records& records,
                                                          const engine::Output& output) {
    const auto watched = std::make_shared<engine::Output>(output);
    watched->on_map = [lookup, &records](const std::string& name, std::span<const float> values) {
      const auto shape = lookup->shape_of.find(name);
      if (shape == lookup->shape_of.end()) return;
      records.put("means of " + name, {},
                  region_means(*lookup->atlas.voxels[shape->second], values).all);
    };
    return [watched, worker = start(records, *watched)](const engine::Unit& unit) { worker(unit); };
  };
}

}  // namespace

void add_region_summaries(engine::Job& job, const config::Settings& settings) {
  if (!settings.regions) return;
  engine::Publication& publication = job.publication;
  Entries entries = publication.layout.maps;
  std::erase_if(entries,
                [&](const auto& entry) { return !is_summarised(entry, *settings.regions); });
  if (entries.empty())
    refuse("{}: [regions] summarises maps, and this study has none", settings.file.string());
  const auto lookup = std::make_shared<const Lookup>(entries, *settings.regions);
  lookup->atlas.add_to(job);
  job.notes.push_back(fmt::format("Regions: {}", lookup->atlas.count()));

  RegionTable table(lookup->atlas, "/regions", settings.seed);
  add_written(table, lookup, entries);
  add_tested(table, lookup, entries);
  add_compared(table, lookup, entries, settings);
  table.add_notes(job);
  watch_maps(publication, lookup);

  engine::Publication closing = table.publication("regions");
  ensure(publication.closing_units.empty(), "regions alone close a publication");
  publication.closing_units = std::exchange(closing.units, {});
  publication.start_closing = closing.start;
  append(publication, std::move(closing));
}

}  // namespace gyrus::analysis
