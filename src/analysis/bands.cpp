#include "bands.hpp"

#include <algorithm>
#include <set>

#include "band_clock.hpp"
#include "band_items.hpp"
#include "gyrus/config/bids.hpp"
#include "gyrus/core/checksum.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/design/components.hpp"
#include "gyrus/design/projection.hpp"
#include "sampling.hpp"

namespace gyrus::analysis {
namespace {

using Names = std::vector<std::string>;
using Paths = std::vector<std::filesystem::path>;

Names numbered(const char* prefix, Index count) {
  Names names;
  for (Index i = 1; i <= count; ++i) names.push_back(prefix + std::to_string(i));
  return names;
}

std::vector<ExpectedRows> expected_rows(const Subject& subject, std::size_t files) {
  if (files == 1) {
    return {{subject.samples(), subject.files.size() == 1
                                    ? subject.files.front().source.file.string() + " has"
                                    : fmt::format("the runs of subject {} have", subject.id)}};
  }
  std::vector<ExpectedRows> expected;
  expected.reserve(subject.runs.size());
  for (const Range run : subject.runs) {
    expected.push_back(
        {run.size(), fmt::format("run {} of subject {} has", expected.size() + 1, subject.id)});
  }
  return expected;
}

void project(Columns& columns, const config::Settings& settings, const config::Band& band,
             Index dimensions) {
  const Range inputs{0, columns.values.cols()};
  if (dimensions > inputs.size()) {
    refuse("{}: band \"{}\" has {} columns, too few for project = {}", settings.file.string(),
           band.name, inputs.size(), dimensions);
  }
  Matrix projected = Matrix::Zero(columns.values.rows(), dimensions);
  design::SparseProjection(settings.seed, inputs.size(), dimensions)
      .add(inputs, columns.values, projected);
  columns = {std::move(projected), numbered("random", dimensions)};
}

/// Rows that are volumes, each until the next.
std::vector<std::vector<design::Stretch>> volumes_as_stretches(const Subject& subject, Range runs,
                                                               double tr) {
  std::vector<std::vector<design::Stretch>> stretches;
  Index row = 0;
  for (const Index run : indices_in(runs)) {
    std::vector<design::Stretch>& own = stretches.emplace_back();
    for (Index volume = 0; volume < subject.runs[run].size(); ++volume)
      own.push_back({row++, static_cast<double>(volume) * tr - subject.scans[run].start, tr});
  }
  return stretches;
}

/// Makes the band's delayed components from some rows, and keeps `columns` to do so again.
auto component_maker(const config::Settings& settings, const config::Band& band,
                     const Subject& subject, Columns columns, Index count) {
  if (count > std::min(columns.values.cols(), subject.samples() - 1)) {
    refuse("{}: band \"{}\" has {} samples x {} columns, too few for pca = {}",
           settings.file.string(), band.name, subject.samples(), columns.values.cols(), count);
  }
  return [values = std::make_shared<const Matrix>(std::move(columns.values)), count,
          delays = band.delays, runs = subject.runs](const Indices& training) {
    return design::with_delays(design::principal_components(*values, training, count), delays,
                               runs);
  };
}

/// A list of files goes by the runs' order, which must then mean the same for every subject.
void check_run_labels(const config::Settings& settings, const Subject& one, const Subject& other) {
  const auto is_shared_list = [&](const config::Band& band) {
    const bool by_label = band.recipe->clock && !band.recipe->clock->rate && band.files.size() == 1;
    return !by_label && one.paths(band.files) == other.paths(band.files);
  };
  if (one.scans.size() != other.scans.size() ||
      std::ranges::none_of(settings.bands, is_shared_list))
    return;
  for (std::size_t run = 0; run < one.scans.size(); ++run) {
    if (config::plain_label(one.scans[run].run) == config::plain_label(other.scans[run].run))
      continue;
    refuse(
        "{}: subject {} has run {} where subject {} has run {}, but they share their features; put "
        "{{run}} or {{subject}} in the band's file",
        settings.file.string(), other.id, other.scans[run].run, one.id, one.scans[run].run);
  }
}

}  // namespace

std::vector<config::PathPattern> band_files(const config::Settings& settings) {
  std::vector<config::PathPattern> files;
  for (const config::Band& band : settings.bands) {
    files.insert(files.end(), band.files.begin(), band.files.end());
    if (const auto& clock = band.recipe->clock)
      files.insert(files.end(), clock->tables.begin(), clock->tables.end());
  }
  return files;
}

Indices number_designs(const config::Settings& settings, const std::vector<Subject>& subjects) {
  std::vector<config::PathPattern> patterns = band_files(settings);
  if (settings.data.samples) patterns.push_back(*settings.data.samples);
  const bool timed = std::ranges::any_of(settings.bands, [](const config::Band& band) {
    return band.recipe->clock || band.recipe->resampling == design::Resampling::haemodynamic;
  });
  std::vector<std::tuple<Names, std::vector<Range>, std::vector<double>>> designs;
  for (const Subject& subject : subjects) {
    check_run_labels(settings, subjects.front(), subject);
    Names files;
    for (const config::PathPattern& pattern : patterns) {
      for (const std::filesystem::path& file : subject.paths({pattern})) {
        const bool is_own =
            pattern.text.find("{subject}") != std::string::npos || pattern.text == "{events}";
        std::error_code ignored;
        const bool compared = subjects.size() > 1 && is_own && is_regular_file(file, ignored);
        files.push_back(compared ? file_checksum(file) : file.string());
      }
    }
    std::vector<double> starts;
    // One table for all runs may pick their rows by label.
    for (const config::Band& band : settings.bands) {
      if (!band.recipe->clock || subject.paths(band.files).size() > 1) continue;
      for (const Scan& scan : subject.scans) files.push_back(config::plain_label(scan.run));
    }
    starts.reserve(subject.scans.size());
    for (const Scan& scan : subject.scans) starts.push_back(timed ? scan.start : 0);
    designs.emplace_back(files, subject.runs, starts);
  }
  return number_distinct(designs);
}

Columns read_band(const config::Settings& settings, const config::Band& band,
                  const Subject& subject) {
  const config::BandRecipe& recipe = *band.recipe;
  const Paths files = subject.paths(band.files);
  const Paths times =
      recipe.clock && !recipe.clock->tables.empty() ? subject.paths(recipe.clock->tables) : files;
  if (files.size() > 1 && files.size() != subject.runs.size()) {
    refuse("{}: band \"{}\" has {} files, but there are {} runs{}", settings.file.string(),
           band.name, files.size(), subject.runs.size(),
           settings.data.bids ? " in subject " + subject.id : "");
  }
  if (times.size() != files.size()) {
    refuse("{}: band \"{}\" has {} files, but `times` has {}", settings.file.string(), band.name,
           files.size(), times.size());
  }
  std::vector<Columns> parts = read_columns_by_item(settings.data, band, subject, files);
  if (parts.empty()) {
    parts = read_columns(
        band, files,
        recipe.clock ? std::vector<ExpectedRows>() : expected_rows(subject, files.size()));
  }

  const double tr = settings.data.tr.value_or(1);
  const bool as_given = !recipe.clock && recipe.resampling != design::Resampling::haemodynamic;
  Columns all;
  for (Index file = 0; file < std::ssize(files); ++file) {
    Columns part = std::move(parts[file]);
    if (recipe.projection) project(part, settings, band, *recipe.projection);
    if (as_given && files.size() == 1) return part;
    check_size(band, files[file], subject.samples(), part.values.cols());
    if (file == 0) all = {Matrix(subject.samples(), part.values.cols()), part.names};
    const Range runs =
        files.size() == 1 ? Range{0, std::ssize(subject.runs)} : Range{file, file + 1};
    const auto stretches = recipe.clock ? read_stretches(*recipe.clock, files[file], times[file],
                                                         part.values.rows(), subject, runs, tr)
                                        : volumes_as_stretches(subject, runs, tr);
    for (const Index run : indices_in(runs)) {
      const Range rows = subject.runs[run];
      all.values.middleRows(rows.begin, rows.size()) =
          as_given ? part.values
                   : design::resample(part.values, stretches[run - runs.begin], rows.size(), tr,
                                      recipe.resampling);
    }
  }
  return all;
}

Bands read_bands(const config::Settings& settings, const Subject& subject) {
  Bands bands;
  Matrix& values = bands.features.values;
  for (const config::Band& band : settings.bands) {
    Columns columns = read_band(settings, band, subject);
    const std::optional<Index> components = band.recipe->components;
    bands.column_names.push_back(components ? numbered("pc", *components) : columns.names);
    const Range place =
        Range{0, std::ssize(bands.column_names.back()) * std::ssize(band.delays)}.shifted(
            values.cols());
    if (place.end > most_feature_values / subject.samples()) {
      refuse("{}: with their delays, the bands pass the limit of {} feature values",
             settings.file.string(), most_feature_values);
    }
    values.conservativeResize(subject.samples(), place.end);
    bands.features.bands.push_back(place);
    if (!components) {
      values.rightCols(place.size()) =
          design::with_delays(columns.values, band.delays, subject.runs);
      continue;
    }
    bands.kept_bytes += 8 * static_cast<double>(columns.values.size());
    const auto make = component_maker(settings, band, subject, std::move(columns), *components);
    values.rightCols(place.size()) = make(indices_in({0, subject.samples()}));
    bands.features.learned.push_back({place, make});
  }
  return bands;
}

Indices columns_named(const config::Settings& settings, const config::Unique& unique,
                      const config::Term& term, const Names& given) {
  const config::Band& band = settings.bands[term.band];
  const Names names = band.recipe->components ? numbered("pc", *band.recipe->components) : given;
  if (!term.column) return indices_in({0, std::ssize(names)});
  const std::string wanted = *term.column;
  if (const Index column = find_name(names, wanted); column >= 0) return {column};
  Indices of_category;
  Indices of_level;
  for (Index column = 0; column < std::ssize(names); ++column) {
    if (lower_case(names[column]).starts_with(lower_case(wanted) + "="))
      of_category.push_back(column);
    if (names[column].ends_with("=" + wanted)) of_level.push_back(column);
  }
  if (!of_category.empty()) return of_category;
  if (of_level.size() == 1) return of_level;
  refuse("{}: unique.{}: band \"{}\" has no column \"{}\"; the nearest is \"{}\"",
         settings.file.string(), unique.name, band.name, wanted,
         of_level.empty() ? nearest_name(wanted, names) : names[of_level.front()]);
}

Indices columns_of(const config::Settings& settings, const Bands& bands,
                   const config::Unique& unique) {
  std::set<Index> columns;
  for (const config::Term& term : unique.without) {
    const Index delays = std::ssize(settings.bands[term.band].delays);
    for (const Index named : columns_named(settings, unique, term, bands.column_names[term.band])) {
      const Index first = bands.features.bands[term.band].begin + named * delays;
      for (const Index column : indices_in({first, first + delays})) columns.insert(column);
    }
  }
  return {columns.begin(), columns.end()};
}

std::vector<std::string> column_labels(const config::Settings& settings, const Bands& bands) {
  std::vector<std::string> labels;
  for (std::size_t band = 0; band < settings.bands.size(); ++band) {
    for (const std::string& name : bands.column_names[band]) {
      for (const Index delay : settings.bands[band].delays) {
        labels.push_back(fmt::format("{}:{}@{}", settings.bands[band].name, name, delay));
      }
    }
  }
  return labels;
}

}  // namespace gyrus::analysis
