#include "trials.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cleaning.hpp"
#include "events.hpp"
#include "gyrus/core/faults.hpp"
#include "responses.hpp"

namespace gyrus::analysis {
namespace {

/// Where one file holds all runs and data.runs does not cut it, the table's column does.
void take_runs_from_table(const config::Settings& settings, const io::TextTable& table,
                          Subject& subject) {
  const std::vector<std::string> names = table.labels("run");
  std::vector<Range> runs;
  for (Index row = 0; row < table.rows(); ++row) {
    if (row == 0 || names[row] != names[row - 1]) runs.push_back({row, row});
    ++runs.back().end;
  }
  const auto is_lone = [](Range run) { return run.size() < 2; };
  if (std::ssize(runs) == Levels(names).count() && std::ranges::none_of(runs, is_lone)) {
    set_runs(subject, runs, settings.data);
  } else if (settings.standardize || settings.data.tr) {
    refuse(
        "{}: to be cleaned run by run, each run must be two or more neighbouring rows; sort by "
        "the column 'run'{}",
        table.file.string(), settings.data.tr ? "" : ", or set preprocess.standardize = false");
  }
}

io::TextTable read_samples(const config::Settings& settings, const config::PathPattern& file,
                           Subject& subject) {
  io::TextTable table = io::read_text_table(file.for_subject(subject.id));
  if (table.rows() != subject.samples()) {
    refuse("{}: has {} rows, but subject {} has {} samples", table.file.string(), table.rows(),
           subject.id, subject.samples());
  }
  if (!table.has("run")) {
    table.names.emplace_back("run");
    std::vector<std::string>& names = table.columns.emplace_back();
    for (std::size_t run = 0; run < subject.runs.size(); ++run)
      names.resize(subject.runs[run].end, std::to_string(run + 1));
  } else if (subject.runs.size() == 1 && settings.data.runs.empty()) {
    take_runs_from_table(settings, table, subject);
  }
  return table;
}

/// In order of appearance. A run never spans two files, whatever the table calls them.
Indices number_runs(const io::TextTable& table, const design::PatternRecipe& recipe) {
  const std::vector<std::string> names = table.labels("run");
  std::map<std::pair<Index, std::string>, Index> numbers;
  Indices runs;
  for (Index row = 0; row < table.rows(); ++row) {
    const auto run =
        std::ranges::upper_bound(recipe.runs, recipe.windows[row].begin, {}, &Range::end);
    runs.push_back(numbers.try_emplace({run->begin, names[row]}, numbers.size()).first->second);
  }
  return runs;
}

/// A trial whose window holds only censored volumes is left out, with its slices.
void drop_censored_trials(const Subject& subject, io::TextTable& table,
                          design::PatternRecipe& recipe) {
  const Indices& censored = subject.censored();
  if (censored.empty()) return;
  std::vector<bool> seen(table.rows());
  for (Index row = 0; row < table.rows(); ++row)
    seen[row] = !design::kept_in(recipe.windows[row], censored).empty();
  if (std::ranges::count(seen, true) == 0)
    refuse("{}: every trial of subject {} is censored", table.file.string(), subject.id);
  const auto keep_seen = [&](auto& values) {
    std::remove_reference_t<decltype(values)> kept;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (seen[i % seen.size()]) kept.push_back(values[i]);
    }
    values = std::move(kept);
  };
  keep_seen(recipe.windows);
  std::ranges::for_each(table.columns, keep_seen);
  for (Indices& volumes : recipe.fixation) {
    std::erase_if(volumes, [&](Index one) { return std::ranges::binary_search(censored, one); });
    if (!volumes.empty()) continue;
    refuse("{}: all the fixation of a run of subject {} is censored", table.file.string(),
           subject.id);
  }
}

}  // namespace

Levels::Levels(const std::vector<std::string>& values) {
  const std::set<std::string> distinct(values.begin(), values.end());
  names.assign(distinct.begin(), distinct.end());
  for (const std::string& value : values)
    numbers.push_back(std::ranges::lower_bound(names, value) - names.begin());
}

Indices Trials::by_repetition() const {
  Indices rows = indices_in({0, count()});
  if (!table.has("repetition")) return rows;
  const std::vector<std::string> names = table.labels("repetition");
  // Shorter first, so that 9 comes before 10.
  std::ranges::stable_sort(rows, {},
                           [&](Index row) { return std::pair(names[row].size(), names[row]); });
  return rows;
}

TrialStudy::TrialStudy(const config::Settings& settings, Index tile_bytes)
    : subjects(open_subjects(settings.data, tile_bytes)) {
  const auto add_trials = [&](Subject& subject) {
    design::PatternRecipe& recipe = recipes.emplace_back();
    io::TextTable table;
    if (settings.data.samples) {
      table = read_samples(settings, *settings.data.samples, subject);
      recipe.windows = split_by_length({0, subject.samples()}, 1);
    } else {
      table = read_events(settings, subject, recipe);
    }
    recipe.runs = subject.runs;
    drop_censored_trials(subject, table, recipe);
    recipe.standardize = settings.standardize;
    trials.push_back({table, number_runs(table, recipe)});
  };
  Faults faults;
  for (Subject& subject : subjects) faults.attempt([&] { add_trials(subject); });
  faults.refuse_any();
}

engine::Job TrialStudy::start_job(const config::Settings& settings,
                                  std::vector<config::PathPattern> inputs,
                                  const Indices& averaged) const {
  engine::Job job{.identity = {settings.keys, {{"null.draws", settings.draws}}},
                  .strands = subjects.back().strands.end,
                  .stages = response_stages(subjects, {.standardize = settings.standardize,
                                                       .averaged = averaged,
                                                       .recipes = recipes})};
  job.identity.settings.erase("null.draws");
  inputs.insert(inputs.end(), settings.trials.events.begin(), settings.trials.events.end());
  job.identity.inputs = input_files(settings.data, subjects, std::move(inputs));

  const Subject& first = subjects.front();
  const Index runs = std::ranges::max(trials.front().runs) + 1;
  job.notes.push_back(fmt::format("Subjects: {}; the first has {} {} x {} voxels in {} {}",
                                  subjects.size(), trials.front().count(),
                                  settings.data.tr && settings.data.samples ? "volumes" : "trials",
                                  first.voxels, runs, runs == 1 ? "run" : "runs"));
  describe_cleaning(job, subjects);
  return job;
}

Tile TrialStudy::read_tile(engine::Records& records, Index subject, Range tile, Index slice) const {
  const Index count = trials[shape_of(subject)].count();
  return read_responses(records, subject, tile, Range{0, count}.shifted(slice * count));
}

Patterns TrialStudy::read_all(engine::Records& records, Index subject, Index slice) const {
  return read_tiles(records, subject, {0, std::ssize(subjects[shape_of(subject)].tiles)}, slice);
}

Patterns TrialStudy::read_tiles(engine::Records& records, Index subject, Range numbers,
                                Index slice) const {
  const Index shape = shape_of(subject);
  const auto tiles = std::span(subjects[shape].tiles).subspan(numbers.begin, numbers.size());
  Array offsets(tiles.back().end);
  for (const Range tile : tiles)
    offsets.segment(tile.begin, tile.size()) = read_offsets(records, subject, tile);
  Indices voxels = indices_in({tiles.front().begin, tiles.back().end});
  std::erase_if(voxels, [&](Index voxel) { return std::isnan(offsets[voxel]); });

  Patterns patterns{Tile(trials[shape].count(), voxels.size()), offsets(voxels), voxels};
  Index column = 0;
  for (const Range tile : tiles) {
    const Tile values = read_tile(records, subject, tile, slice);
    const Indices inside(voxels.begin() + column, std::ranges::lower_bound(voxels, tile.end));
    for (const Range usable : stretches_of(inside)) {
      patterns.values.middleCols(column, usable.size()) =
          values.middleCols(usable.begin - tile.begin, usable.size());
      column += usable.size();
    }
  }
  return patterns;
}

}  // namespace gyrus::analysis
