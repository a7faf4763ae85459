#include "gyrus/config/settings.hpp"

#include <fmt/core.h>

#include <set>

#include "gyrus/config/document.hpp"
#include "gyrus/core/nearest.hpp"
#include "names.hpp"

namespace gyrus::config {
namespace {

using std::filesystem::path;

constexpr Index max_subjects = 100'000;
constexpr Index max_runs = 100'000;
constexpr Index max_samples = 1'000'000'000;
constexpr Index max_bands = 256;
constexpr Index max_columns = 1'000'000;
constexpr Index max_delays = 1'000;
constexpr Index max_folds = 100'000;
constexpr Index max_alphas = 1'000;
constexpr Index max_candidates = 10'000;
constexpr Index max_uniques = 1'000;
constexpr Index max_draws = 10'000'000;

bool names_subject(const PathPattern& pattern) {
  return pattern.text.find("{subject}") != std::string::npos;
}

std::optional<double> read_positive(const Value& value) {
  const auto number = value.number();
  if (!number || *number > 0) return number;
  value.must_be("above 0");
  return std::nullopt;
}

std::optional<PathPattern> read_path(const Value& value, const path& folder) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  if (text->empty() || text->find('\0') != std::string::npos) value.must_be("a path");
  return PathPattern{folder, *text};
}

std::vector<PathPattern> read_paths(const Value& value, const path& folder) {
  std::vector<PathPattern> paths;
  for (const Value& item : value.required().items(max_runs)) {
    if (auto pattern = read_path(item, folder)) paths.push_back(*std::move(pattern));
  }
  return paths;
}

/// The items that `read` accepts, in their order, with a fault for each repeat.
template <class Read>
auto read_distinct(const Value& list, Index limit, Read read) {
  using Item = typename std::invoke_result_t<Read, const Value&>::value_type;
  std::vector<Item> items;
  std::set<Item> seen;
  for (const Value& value : list.items(limit)) {
    const auto item = read(value);
    if (!item) continue;
    if (!seen.insert(*item).second) value.fault(fmt::format("repeats {}", *item));
    items.push_back(*item);
  }
  return items;
}

Data read_data(const Value& table, const path& folder) {
  Data data;
  data.responses = read_paths(table["responses"], folder);
  data.dataset = table["dataset"].text().value_or("");
  data.mask = read_path(table["mask"], folder);
  for (const Value& run : table["runs"].items(max_runs)) {
    data.runs.push_back(run.integer(1, max_samples).value_or(1));
  }
  data.tr = read_positive(table["tr"]);
  data.samples = read_path(table["samples"], folder);
  data.item = table["item"].text().value_or("item");
  return data;
}

bool any_path_names_subject(const Settings& settings) {
  const Data& data = settings.data;
  std::vector<PathPattern> paths = data.responses;
  if (data.mask) paths.push_back(*data.mask);
  if (data.samples) paths.push_back(*data.samples);
  for (const Band& band : settings.bands)
    paths.insert(paths.end(), band.files.begin(), band.files.end());
  return std::ranges::any_of(paths, names_subject);
}

std::vector<std::string> read_subjects(const Value& table, const Settings& settings) {
  const Value list = table["subjects"];
  if (!list && !any_path_names_subject(settings)) return {"1"};
  std::vector<std::string> subjects;
  NameSet names;
  for (const Value& item : list.required("a path holds {subject}").items(max_subjects)) {
    const auto name = item.label();
    if (!name) continue;
    names.add(*name, item);
    if (lower_case(*name) == "group")
      item.fault("has the name 'group', which is kept for the group's results");
    subjects.push_back(*name);
  }
  if (subjects.size() > 1 && !std::ranges::all_of(settings.data.responses, names_subject)) {
    table["responses"].fault(
        fmt::format("must hold {{subject}}, since there are {} subjects", subjects.size()));
  }
  return subjects;
}

std::vector<Band> read_bands(const Value& list, const path& folder) {
  std::vector<Band> bands;
  NameSet names;
  for (const Value& table : list.required("add a [[band]] table").items(max_bands)) {
    Band& band = bands.emplace_back();
    const Value name = table["name"].required();
    if (const auto text = name.text()) {
      band.name = *text;
      names.add(band.name, name);
    }
    if (band.name.find(':') != std::string::npos) name.must_be("free of ':', which marks a column");
    band.files = read_paths(table["file"], folder);
    band.dataset = table["dataset"].text().value_or("");
    band.columns = read_distinct(table["columns"], max_columns,
                                 [](const Value& item) { return item.label(); });
    if (const Value delays = table["delays"]) {
      band.delays = read_distinct(delays, max_delays, [](const Value& item) {
        return item.integer(-max_samples, max_samples);
      });
    }
  }
  return bands;
}

FoldRule read_folds(const Value& value) {
  FoldRule rule;
  if (value.is_text()) {
    if (value.text() != "runs") value.must_be("a count of folds or \"runs\"");
    rule.count.reset();
  } else if (const auto count = value.integer(2, max_folds)) {
    rule.count = *count;
  }
  return rule;
}

std::vector<double> read_band_weights(const Value& row, Index bands) {
  std::vector<double> weights;
  for (const Value& item : row.items(max_bands)) {
    weights.push_back(item.number().value_or(1));
    if (weights.back() < 0) item.must_be("0 or more");
  }
  if (weights.empty()) return weights;
  if (!row.is_list() || (bands > 0 && std::ssize(weights) != bands)) {
    row.must_be(fmt::format("a list with one weight for each of the {} bands", bands));
  } else if (std::ranges::count(weights, 0.0) == std::ssize(weights)) {
    row.fault("is all zero");
  }
  return weights;
}

Search read_search(const Value& table, Index bands) {
  Search search;
  std::set<double> alphas;
  for (const Value& item : table["alphas"].items(max_alphas))
    alphas.insert(read_positive(item).value_or(1));
  search.alphas.assign(alphas.begin(), alphas.end());
  if (const Value candidates = table["candidates"]; candidates.is_list()) {
    for (const Value& row : candidates.items(max_candidates)) {
      search.candidates.push_back(read_band_weights(row, bands));
    }
    search.candidate_count = std::ssize(search.candidates);
  } else {
    search.candidate_count = candidates.integer(1, max_candidates).value_or(search.candidate_count);
  }
  search.shared = table["shared"].boolean().value_or(search.shared);
  return search;
}

Term read_term(const Value& value, const std::vector<std::string>& bands) {
  const auto text = value.text();
  // A band without a name has a fault of its own, and may be the one meant.
  if (!text || bands.empty() || std::ranges::count(bands, "") > 0) return {};
  const std::size_t colon = text->find(':');
  const std::string band = text->substr(0, colon);
  Term term{.band = std::ranges::find(bands, band) - bands.begin()};
  if (term.band == std::ssize(bands)) {
    value.fault(
        fmt::format("names no band: '{}'; the nearest is '{}'", band, nearest_name(band, bands)));
  }
  if (colon != std::string::npos) term.column = text->substr(colon + 1);
  if (term.column == "") value.must_be(R"("band" or "band:column")");
  return term;
}

std::vector<Unique> read_uniques(const Value& table, const std::vector<Band>& bands) {
  std::vector<Unique> uniques;
  std::vector<std::string> band_names;
  for (const Band& band : bands) {
    if (!table) uniques.push_back({band.name, {{.band = std::ssize(band_names)}}});
    band_names.push_back(band.name);
  }
  NameSet names;
  for (const auto& [name, terms] : table.entries(max_uniques)) {
    names.add(name, terms);
    Unique& unique = uniques.emplace_back(Unique{.name = name});
    for (const Value& term : terms.items(max_columns))
      unique.without.push_back(read_term(term, band_names));
  }
  std::ranges::sort(uniques, {}, &Unique::name);
  return uniques;
}

void read_encoding(const Value& root, Settings& settings) {
  const path folder = settings.file.parent_path();
  settings.seed = root["seed"].integer(0).value_or(settings.seed);
  settings.data = read_data(root["data"], folder);
  settings.bands = read_bands(root["band"], folder);
  settings.data.subjects = read_subjects(root["data"], settings);
  settings.standardize = root["preprocess"]["standardize"].boolean().value_or(settings.standardize);
  const Value cv = root["cv"];
  settings.cv = {read_folds(cv["outer"]), read_folds(cv["inner"]),
                 cv["gap"].integer(0, max_samples)};
  settings.search = read_search(root["search"], std::ssize(settings.bands));
  settings.uniques = read_uniques(root["unique"], settings.bands);
  const Value method = root["null"]["method"];
  if (method.text().value_or("flip") != "flip")
    method.must_be("\"flip\", the only method that exists");
  settings.draws = root["null"]["draws"].integer(0, max_draws).value_or(settings.draws);
  settings.petsc_options = root["solver"]["petsc_options"].text().value_or("");
  settings.output.weights = root["output"]["weights"].boolean().value_or(false);
  settings.output.predictions = root["output"]["predictions"].boolean().value_or(false);
}

}  // namespace

Settings load_settings(const path& file, const std::vector<std::string>& overrides) {
  const Document document(file, overrides);
  Settings settings{.file = absolute(file),
                    .text = document.text(),
                    .overrides = overrides,
                    .keys = document.keys()};
  const Value analysis = document.root()["analysis"].required("add analysis = \"encoding\"");
  settings.analysis = analysis.text().value_or("encoding");
  if (settings.analysis != "encoding") {
    // Stop here: every key of another analysis would be listed as unknown.
    analysis.must_be("\"encoding\", the only analysis that exists");
    document.refuse_faults();
  }
  read_encoding(document.root(), settings);
  document.finish();
  return settings;
}

}  // namespace gyrus::config
