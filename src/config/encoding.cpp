#include "gyrus/config/band.hpp"
#include "gyrus/config/partitions.hpp"
#include "gyrus/core/nearest.hpp"
#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_bands = 256;
constexpr Index max_columns = 1'000'000;
constexpr Index max_delays = 1'000;
constexpr Index max_candidates = 10'000;
constexpr Index max_uniques = 1'000;
constexpr Index max_partitions = 100;

std::vector<Band> read_bands(const Value& list, const Settings& settings) {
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
    band.files = read_paths(table["file"], settings.file.parent_path());
    band.dataset = table["dataset"].text().value_or("");
    band.columns = read_distinct(table["columns"], max_columns,
                                 [](const Value& item) { return item.label(); });
    if (const Value delays = table["delays"]) {
      band.delays = read_distinct(delays, max_delays, [](const Value& item) {
        return item.integer(-max_samples, max_samples);
      });
    }
    band.recipe = read_band_recipe(table, band, settings);
  }
  return bands;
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
  if (const Value candidates = table["candidates"]; candidates.is_list()) {
    for (const Value& row : candidates.items(max_candidates)) {
      search.candidates.push_back(read_band_weights(row, bands));
    }
    search.candidate_count = std::ssize(search.candidates);
  } else {
    search.candidate_count = candidates.integer(1, max_candidates).value_or(search.candidate_count);
  }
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

std::vector<Partition> read_partitions(const Value& table, const std::vector<Band>& bands) {
  std::vector<Partition> partitions;
  NameSet names;
  for (const auto& [name, sets] : table.entries(max_partitions)) {
    names.add(name, sets);
    const Partition& partition =
        partitions.emplace_back(Partition{name, read_uniques(sets, bands)});
    if (partition.sets.size() < 2 || partition.sets.size() > 3) {
      sets.must_be("a table of two or three sets of bands");
      partitions.pop_back();
    } else if (std::ranges::any_of(partition.sets, [](const Unique& set) {
                 return set.name.find('+') != std::string::npos;
               })) {
      sets.fault("has a set with '+' in its name, which is kept for joining names");
    }
  }
  return partitions;
}

std::vector<Overlap> read_overlaps(const Value& table, const Settings& settings) {
  std::vector<std::string> maps{"full"};
  for (const Reduction& reduction : reductions_of(settings)) maps.push_back(reduction.map);
  std::vector<Overlap> overlaps;
  NameSet names;
  require(settings.draws > 0, "null.draws above 0", {table});
  for (const auto& [name, pair] : table.entries(max_uniques)) {
    names.add(name, pair);
    const auto two = read_distinct(pair, max_uniques, [&](const Value& item) {
      auto map = item.text();
      if (map && std::ranges::count(maps, *map) == 0)
        item.fault(
            fmt::format("names no map: '{}'; the nearest is '{}'", *map, nearest_name(*map, maps)));
      return map;
    });
    if (two.size() == 2) {
      overlaps.push_back({name, {two[0], two[1]}});
    } else {
      pair.must_be("a list of two maps");
    }
  }
  return overlaps;
}

Indices read_test_runs(const Value& cv) {
  Indices runs = read_distinct(cv["test_runs"], max_runs,
                               [](const Value& item) { return item.integer(1, max_runs); });
  for (Index& run : runs) --run;
  if (!runs.empty() && cv["outer"]) cv["outer"].fault("cannot be given with cv.test_runs");
  return runs;
}

}  // namespace

void read_encoding(const Value& root, Settings& settings) {
  settings.bands = read_bands(root["band"], settings);
  const Value cv = root["cv"];
  settings.cv = {read_folds(cv["outer"]), read_folds(cv["inner"]),
                 cv["gap"].integer(0, max_samples), read_test_runs(cv)};
  settings.search = read_search(root["search"], std::ssize(settings.bands));
  settings.uniques = read_uniques(root["unique"], settings.bands);
  const auto partitions = std::make_shared<Partitions>();
  settings.partitions = partitions;
  partitions->partitions = read_partitions(root["partition"], settings.bands);
  partitions->overlaps = read_overlaps(root["overlap"], settings);
  read_ridge_maps(root, settings);
  // Each fold would learn its components anew from the features as given, and so undo a draw.
  const auto is_learned = [](const Band& band) { return band.recipe->components.has_value(); };
  if (settings.method == NullMethod::refit && std::ranges::any_of(settings.bands, is_learned))
    root["null"]["method"].fault("cannot refit a band with pca; use project, or the flip test");
  read_mask_and_ceiling(root, settings);
  settings.output.predictions = root["output"]["predictions"].boolean().value_or(false);
}

}  // namespace gyrus::config
