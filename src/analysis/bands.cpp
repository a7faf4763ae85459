#include "bands.hpp"

#include <algorithm>
#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"
#include "gyrus/design/responses.hpp"

namespace gyrus::analysis {
namespace {

/// In all bands after delays: 16 GiB in double precision.
constexpr Index most_values = Index{1} << 31;

/// The place of `name` among `names`, or -1. Another letter case will do.
Index find_name(const std::vector<std::string>& names, const std::string& name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lower_case(name), lower_case);
  return found == names.end() ? -1 : found - names.begin();
}

struct Columns {
  Matrix values;
  std::vector<std::string> names;
};

Columns read_columns(const config::Band& band, const std::filesystem::path& file, Index rows,
                     const std::string& whose) {
  const auto array = io::open_array({file, band.dataset, band.columns});
  check_rows(*array, file, rows, whose);
  if (array->columns() > most_values / rows / std::ssize(band.delays)) {
    refuse("{}: {} columns with {} delays pass the limit of {} feature values", file.string(),
           array->columns(), band.delays.size(), most_values);
  }
  design::RawResponses raw(rows, array->columns());
  array->read({0, rows}, {0, raw.cols()}, {raw.data(), static_cast<std::size_t>(raw.size())});

  Columns columns{raw.matrix(), array->column_names()};
  if (columns.names.empty()) {
    for (Index i = 0; i < raw.cols(); ++i) columns.names.push_back(std::to_string(i));
    // A table has already picked its columns.
    if (!band.columns.empty() && !array->picks_columns()) {
      Indices picked;
      for (const std::string& name : band.columns) {
        picked.push_back(find_name(columns.names, name));
        if (picked.back() >= 0) continue;
        refuse("{}: has no column \"{}\"; its columns are numbered 0 to {}", file.string(), name,
               raw.cols() - 1);
      }
      columns.values = columns.values(Eigen::all, picked).eval();
    }
    if (!band.columns.empty()) columns.names = band.columns;
  }
  for (Index column = 0; column < columns.values.cols(); ++column) {
    for (Index row = 0; row < rows; ++row) {
      if (std::isfinite(columns.values(row, column))) continue;
      refuse("{}: column \"{}\" is {} at sample {}; features must be finite", file.string(),
             columns.names[column],
             std::isnan(columns.values(row, column)) ? "missing (NaN)" : "infinite", row + 1);
    }
  }
  return columns;
}

Columns read_band(const config::Settings& settings, const config::Band& band,
                  const Subject& subject) {
  const std::string responses = subject.files.front().source.file;
  if (band.files.size() == 1) {
    const std::string whose = subject.files.size() == 1
                                  ? responses + " has"
                                  : fmt::format("the runs of subject {} have", subject.id);
    return read_columns(band, band.files[0].for_subject(subject.id), subject.samples(), whose);
  }
  if (band.files.size() != subject.runs.size()) {
    refuse("{}: band \"{}\" has {} files, but there are {} runs", settings.file.string(), band.name,
           band.files.size(), subject.runs.size());
  }
  Columns all;
  for (Index i = 0; i < std::ssize(subject.runs); ++i) {
    const Range run = subject.runs[i];
    const std::filesystem::path file = band.files[i].for_subject(subject.id);
    const Columns part = read_columns(band, file, run.size(),
                                      fmt::format("run {} of subject {} has", i + 1, subject.id));
    if (i == 0) all = {Matrix(subject.samples(), part.values.cols()), part.names};
    // Runs are joined by column name, whatever the order.
    Indices order;
    for (const std::string& name : all.names) order.push_back(find_name(part.names, name));
    if (part.names == all.names) order = indices_in({0, all.values.cols()});
    if (part.names.size() != all.names.size() || std::ranges::count(order, -1) > 0) {
      refuse("{}: has other columns than {}", file.string(),
             band.files[0].for_subject(subject.id).string());
    }
    all.values.middleRows(run.begin, run.size()) = part.values(Eigen::all, order);
  }
  return all;
}

}  // namespace

std::vector<std::filesystem::path> design_files(const config::Settings& settings,
                                                const std::string& subject) {
  std::vector<std::filesystem::path> files;
  for (const config::Band& band : settings.bands) {
    for (const config::PathPattern& file : band.files) files.push_back(file.for_subject(subject));
  }
  if (settings.data.samples) files.push_back(settings.data.samples->for_subject(subject));
  return files;
}

Bands read_bands(const config::Settings& settings, const Subject& subject) {
  Bands bands;
  Matrix& values = bands.features.values;
  for (const config::Band& band : settings.bands) {
    Columns columns = read_band(settings, band, subject);
    const Range place =
        Range{0, columns.values.cols() * std::ssize(band.delays)}.shifted(values.cols());
    values.conservativeResize(subject.samples(), place.end);
    values.rightCols(place.size()) = design::with_delays(columns.values, band.delays, subject.runs);
    bands.features.bands.push_back(place);
    bands.column_names.push_back(std::move(columns.names));
  }
  return bands;
}

Indices columns_of(const config::Settings& settings, const Bands& bands,
                   const config::Unique& unique) {
  std::set<Index> columns;
  for (const config::Term& term : unique.without) {
    const config::Band& band = settings.bands[term.band];
    Range range = bands.features.bands[term.band];
    if (term.column) {
      const std::vector<std::string>& names = bands.column_names[term.band];
      const Index column = find_name(names, *term.column);
      if (column < 0) {
        refuse("{}: unique.{}: band \"{}\" has no column \"{}\"; the nearest is \"{}\"",
               settings.file.string(), unique.name, band.name, *term.column,
               nearest_name(*term.column, names));
      }
      range =
          Range{0, std::ssize(band.delays)}.shifted(range.begin + column * std::ssize(band.delays));
    }
    for (const Index column : indices_in(range)) columns.insert(column);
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
