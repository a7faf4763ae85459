#include "group.hpp"

#include <fmt/ranges.h>

#include "group_participants.hpp"
#include "group_tests.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/io/sites.hpp"

namespace gyrus::analysis::group {
namespace {

namespace fs = std::filesystem;
using engine::Records;

constexpr Index most_subjects = 100'000;
constexpr Index most_voxels = 100'000'000;
constexpr Index widest_tile = 8192;
constexpr Index values_at_once = Index{1} << 20;

bool is_per_subject(const config::PathPattern& pattern) {
  return pattern.text.find("{subject}") != std::string::npos;
}

/// A subject's own map may be saved as a column.
std::pair<Index, Index> maps_and_voxels(const io::ArrayFile& array,
                                        const config::PathPattern& pattern) {
  if (is_per_subject(pattern) && array.columns() == 1) return {1, array.rows()};
  return {array.rows(), array.columns()};
}

/// One file's maps, which are consecutive subjects'.
struct Source {
  io::ArraySource array;
  Index map;
  Range subjects;
  bool zero_is_missing;
  Index cache_bytes;
};

std::vector<std::string> subject_ids(const config::Settings& settings) {
  if (!settings.data.subjects.empty()) return settings.data.subjects;
  const config::Groups& groups = *settings.groups;
  if (groups.participants) return Participants::listed(groups);
  const config::PathPattern& first = groups.stacks.front().file;
  if (is_per_subject(first) || (settings.data.mask && is_per_subject(*settings.data.mask))) {
    refuse("{}: a path holds {{subject}}, which needs data.subjects or groups.participants",
           settings.file.string());
  }
  const Index rows = io::open_array({first.for_subject(""), settings.data.dataset})->rows();
  std::vector<std::string> ids;
  for (Index row = 0; row < std::min(rows, most_subjects + 1); ++row)
    ids.push_back(std::to_string(row + 1));
  return ids;
}

std::vector<Subject> subjects_of(const config::Settings& settings,
                                 const std::vector<std::string>& ids) {
  if (ids.size() < 2 || std::ssize(ids) > most_subjects) {
    refuse("{}: a group analysis takes 2 to {} subjects, not {}", settings.file.string(),
           most_subjects, ids.size());
  }
  const auto& mask = settings.data.mask;
  const config::PathPattern& stack = settings.groups->stacks.front().file;
  const fs::path first = stack.for_subject(ids.front());
  std::vector<fs::path> meshes;
  meshes.reserve(settings.data.meshes.size());
  for (const config::PathPattern& mesh : settings.data.meshes)
    meshes.push_back(mesh.for_subject(ids.front()));
  const auto with_meshes = [&](io::Space read) {
    io::attach_meshes(read, meshes);
    return std::make_shared<const io::Space>(std::move(read));
  };
  std::shared_ptr<const io::Space> space;
  if (!mask && io::is_image(first)) space = with_meshes(io::read_grid(first));
  Index columns = 0;
  if (!mask && !space) {
    columns = maps_and_voxels(*io::open_array({first, settings.data.dataset}), stack).second;
  }
  std::vector<Subject> subjects;
  for (const std::string& id : ids) {
    if (mask && (!space || is_per_subject(*mask))) {
      io::Space own = io::read_mask(mask->for_subject(id), first);
      if (!space || !io::same_space(*space, own)) space = with_meshes(std::move(own));
    }
    subjects.push_back(
        {.id = id, .voxels = space ? std::ssize(space->voxels) : columns, .space = space});
  }
  return subjects;
}

Source open_source(const config::Settings& settings, const std::vector<Subject>& subjects,
                   Index map, Range whose) {
  const Subject& subject = subjects[whose.begin];
  const config::PathPattern& pattern = settings.groups->stacks[map].file;
  const fs::path file = pattern.for_subject(subject.id);
  const io::ArraySource source{file, settings.data.dataset, {}, subject.space};
  const auto array = io::open_array(source);
  const auto [maps, voxels] = maps_and_voxels(*array, pattern);
  if (maps != whose.size()) {
    refuse("{}: has {} rows or volumes, but must have {}", file.string(), maps,
           is_per_subject(pattern) ? "one: this subject's map"
                                   : fmt::format("one for each of {} subjects", whose.size()));
  }
  if (voxels != subject.voxels || voxels > most_voxels) {
    refuse("{}: has {} voxels, but must have {}", file.string(), voxels,
           subject.voxels > most_voxels
               ? fmt::format("at most {}", most_voxels)
               : fmt::format("the {} of {}", subject.voxels,
                             subject.space ? subject.space->file.string() : "the first map"));
  }
  // Other tools write zero beyond a subject's brain.
  const bool zero_is_missing =
      settings.groups->zero_is_missing.value_or(!settings.data.mask && io::is_image(file));
  return {source, map, whose, zero_is_missing, array->cache_bytes()};
}

std::vector<Source> open_sources(const config::Settings& settings,
                                 const std::vector<Subject>& subjects) {
  std::vector<Source> sources;
  const Range all{0, std::ssize(subjects)};
  for (Index map = 0; map < std::ssize(settings.groups->stacks); ++map) {
    const config::PathPattern& pattern = settings.groups->stacks[map].file;
    if (!is_per_subject(pattern) && !share_a_space(subjects)) {
      refuse("{}: holds all subjects, so they must share one mask; mark missing voxels with NaN",
             pattern.for_subject("").string());
    }
    for (const Range whose : split_by_length(all, is_per_subject(pattern) ? 1 : all.size()))
      sources.push_back(open_source(settings, subjects, map, whose));
  }
  return sources;
}

/// A small study is cut finer, to keep several ranks busy.
void cut_tiles(std::vector<Subject>& subjects, Index tile_bytes) {
  constexpr Index fewest_tiles = 8;
  constexpr Index narrowest = 256;
  const Index widest = std::clamp<Index>(tile_bytes / 16 / std::ssize(subjects), 1, widest_tile);
  for (Subject& subject : subjects) {
    const Index width =
        std::min(widest, std::max(narrowest, ceil_div(subject.voxels, fewest_tiles)));
    subject.tiles = split_by_length({0, subject.voxels}, round_up(width, compute::voxel_multiple));
  }
}

void stack(Records& records, const Source& source, const GroupSpace& space) {
  const auto array = io::open_array(source.array);
  const Index rows = array->rows() / source.subjects.size();
  const Index voxels = rows * array->columns();
  Eigen::ArrayXXd values;
  for (const Range maps :
       split_by_length({0, source.subjects.size()}, ceil_div(values_at_once, voxels))) {
    values.resize(voxels, maps.size());
    array->read({maps.begin * rows, maps.end * rows}, {0, array->columns()},
                {values.data(), static_cast<std::size_t>(values.size())});
    if (source.zero_is_missing) values = (values == 0).select(NAN, values);
    for (Index i = 0; i < maps.size(); ++i) {
      const Index subject = source.subjects.begin + maps.begin + i;
      put_subject_map(records, subject, source.map,
                      space.spread(subject, values.col(i).cast<float>()));
    }
  }
}

engine::Stage stacking_stage(const std::vector<Source>& sources, const GroupSpace& space) {
  const Subject& shape = space.shape();
  const auto cells = static_cast<double>(shape.space ? shape.space->cells() : shape.voxels);
  engine::Stage stage{.name = stacking, .checks_input = true, .prepares = true};
  for (Index number = 0; number < std::ssize(sources); ++number) {
    const Source& source = sources[number];
    stage.bytes = std::max(
        stage.bytes, 40 * cells + static_cast<double>(16 * values_at_once + source.cache_bytes));
    stage.records_per_unit = std::max(stage.records_per_unit, source.subjects.size());
    stage.units.push_back({.address = {.part = number},
                           .cost = 1e7 + 500 * cells * static_cast<double>(source.subjects.size()),
                           .strands = {0, std::ssize(shape.tiles)}});
  }
  stage.start = [sources, space](Records& records) {
    return [&](const engine::Unit& unit) { stack(records, sources[unit.address.part], space); };
  };
  return stage;
}

engine::Identity identity_of(const config::Settings& settings,
                             const std::vector<Subject>& subjects) {
  engine::Identity identity{settings.keys, {{"null.draws", settings.draws}}};
  identity.settings.erase("null.draws");
  std::vector<config::PathPattern> files;
  for (const config::MapStack& each : settings.groups->stacks) files.push_back(each.file);
  if (settings.data.mask) files.push_back(*settings.data.mask);
  files.insert(files.end(), settings.data.meshes.begin(), settings.data.meshes.end());
  identity.inputs = input_files(settings.data, subjects, files);
  return identity;
}

}  // namespace

engine::Job make_job(const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device) {
  const std::vector<std::string> ids = subject_ids(settings);
  std::vector<Subject> subjects = subjects_of(settings, ids);
  const std::vector<Source> sources = open_sources(settings, subjects);
  cut_tiles(subjects, device->grain().tile_bytes);
  const GroupSpace space(subjects);
  if (!space.exists())
    refuse("{}: the subjects' masks must overlap, on one grid", settings.file.string());

  SubjectMaps maps{.tests_means = true};
  for (const config::MapStack& each : settings.groups->stacks) maps.paths.push_back(each.name);
  engine::Job job{.identity = identity_of(settings, subjects),
                  .notes = {fmt::format("Subjects: {}; {} voxels; maps: {}", subjects.size(),
                                        space.shape().voxels, fmt::join(maps.paths, ", "))},
                  .strands = std::ssize(space.shape().tiles),
                  .stages = {stacking_stage(sources, space)}};
  if (sources.front().zero_is_missing)
    job.notes.emplace_back("A value of exactly 0 counts as missing (data.zero_is_missing).");
  if (settings.data.subjects.empty())
    job.publication.layout.texts.push_back({"/provenance/subjects", ids});
  add_group_tests(job, settings, device, subjects, std::move(maps));
  return job;
}

}  // namespace gyrus::analysis::group
