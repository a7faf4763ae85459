#include "gyrus/config/rsa.hpp"

#include <fmt/format.h>

#include <array>

#include "readers.hpp"

namespace gyrus::config {
namespace {

using std::filesystem::path;

constexpr Index max_regions = 10'000;
constexpr Index max_columns = 10'000;
constexpr Index max_controls = 100;
constexpr Index max_dimensions = 100'000;
constexpr Index max_bootstrap = 100'000;

/// The first of `choices` is the default.
std::string read_choice(const Value& value, const std::vector<std::string>& choices) {
  std::string text = value.text().value_or(choices.front());
  if (std::ranges::count(choices, text) == 0)
    value.must_be(fmt::format("one of \"{}\"", fmt::join(choices, "\", \"")));
  return text;
}

std::set<std::string> read_choices(const Value& list, const std::vector<std::string>& choices) {
  std::set<std::string> chosen;
  for (const Value& item : list.items(std::ssize(choices)))
    chosen.insert(read_choice(item, choices));
  return chosen;
}

std::vector<std::string> read_texts(const Value& list, Index limit) {
  return read_distinct(list, limit, [](const Value& item) { return item.label(); });
}

std::vector<NamedPath> read_named_paths(const Value& table, const path& folder) {
  std::vector<NamedPath> paths;
  for (const auto& [name, value] : table.entries(max_regions)) {
    if (const auto file = read_path(value, folder)) paths.push_back({name, *file});
  }
  if (table && paths.empty()) table.fault("names no file");
  return paths;
}

void read_measured(const Value& root, Settings& settings, Rsa& rsa) {
  const path folder = settings.file.parent_path();
  const Value data = root["data"];
  const Value rdms = data["rdms"];
  if (!rdms.is_text()) {
    rsa.rdms = read_named_paths(rdms, folder);
  } else if (const auto file = read_path(rdms, folder)) {
    rsa.rdms = {{"", *file}};
  }
  rsa.rdm_items = read_path(data["items"], folder);
  rsa.triplets = read_path(data["triplets"], folder);
  rsa.ratings = read_path(data["ratings"], folder);
  require(bool(rdms), "data.rdms", {data["items"]});
  const std::array sources{data["responses"], rdms, data["triplets"], data["ratings"]};
  if (std::ranges::count_if(sources, [](const Value& each) { return bool(each); }) > 1)
    data.fault("must have only one of responses, rdms, triplets and ratings");
  if (rsa.has_responses()) {
    if (!data["bids"])
      (void)data["responses"].required("or else give data.rdms, triplets or ratings");
    return read_trials(root, settings);
  }

  require(false, "data.responses", {data["mask"], data["samples"], data["runs"], data["tr"]});
  std::vector<PathPattern> files;
  files.reserve(rsa.rdms.size());
  for (const NamedPath& region : rsa.rdms) files.push_back(region.file);
  for (const auto& file : {rsa.rdm_items, rsa.triplets, rsa.ratings}) {
    if (file) files.push_back(*file);
  }
  if (std::ranges::any_of(files, names_subject))
    (void)data["subjects"].required("a path holds {subject}");
}

void read_places(const Value& table, const path& folder, Rsa& rsa) {
  rsa.atlas = read_path(table["atlas"], folder);
  rsa.atlas_names = read_path(table["atlas_names"], folder);
  rsa.regions = read_named_paths(table["regions"], folder);
  rsa.searchlight = read_positive(table["searchlight"]);
  require(rsa.atlas.has_value(), "rsa.atlas", {table["atlas_names"]});
  require(rsa.has_responses(), "data.responses",
          {table["atlas"], table["regions"], table["searchlight"], table["distance"]});
  if (rsa.atlas && table["regions"])
    table["regions"].fault("and rsa.atlas both mark regions; give one");
}

void read_models(const Value& table, const path& folder, Rsa& rsa) {
  rsa.models = read_path(table["models"], folder);
  rsa.model_rdms = read_path(table["model_rdms"], folder);
  rsa.model_names = read_path(table["model_names"], folder);
  rsa.model_ratings = read_path(table["ratings"], folder);
  rsa.model_triplets = read_path(table["triplets"], folder);
  rsa.items = read_path(table["items"], folder);
  rsa.columns = read_texts(table["columns"], max_columns);
  rsa.control = read_texts(table["control"], max_controls);
  rsa.group_by = read_texts(table["group_by"], max_columns);
  if (!rsa.model_rdms && !rsa.model_ratings && !rsa.model_triplets)
    (void)table["models"].required("or else give rsa.model_rdms, rsa.ratings or rsa.triplets");
  require(rsa.model_rdms.has_value(), "rsa.model_rdms", {table["model_names"]});
  require(rsa.model_ratings || rsa.ratings, "ratings", {table["columns"]});
  require(rsa.models.has_value(), "rsa.models", {table["group_by"], table["model_distance"]});
}

void read_methods(const Value& table, Rsa& rsa) {
  rsa.distance = read_choice(table["distance"], {"correlation", "euclidean", "crossnobis"});
  rsa.model_distance = read_choice(table["model_distance"], {"correlation", "euclidean"});
  rsa.noise = read_choice(table["noise"], {"shrinkage", "diagonal", "identity"});
  rsa.compare = read_choice(table["compare"], {"spearman", "pearson", "tau-a"});
  require(rsa.distance == "crossnobis", "distance = \"crossnobis\"", {table["noise"]});
  if (const auto methods = read_choices(table["methods"], {"classical", "encoding"});
      !methods.empty()) {
    rsa.classical = methods.contains("classical");
    rsa.encoding = methods.contains("encoding");
  }
  if (rsa.encoding && !rsa.has_responses() && !rsa.ratings)
    table["methods"].fault("has \"encoding\", which needs data.responses or data.ratings");
  require(rsa.classical, "\"classical\" in rsa.methods", {table["control"]});

  const Value projection = table["projection"];
  if (projection.is_text()) read_choice(projection, {"auto"});
  rsa.projection = projection.is_text() ? 0 : projection.integer(1, max_dimensions);
  rsa.voxel_scores = table["voxel_scores"].boolean().value_or(rsa.voxel_scores);
}

void read_sampling(const Value& table, Rsa& rsa) {
  rsa.split = table["split"].text();
  const Value share = table["test_share"];
  rsa.test_share = share.number();
  if (rsa.test_share && (*rsa.test_share <= 0 || *rsa.test_share >= 1))
    share.must_be("between 0 and 1");
  if (rsa.split && share) share.fault("and rsa.split both choose the test items; give one");
  rsa.bootstrap = table["bootstrap"].integer(0, max_bootstrap).value_or(0);
  if (rsa.bootstrap == 1) table["bootstrap"].must_be("0, or 2 or more");
  if (const auto over = read_choices(table["resample"], {"items", "subjects"}); !over.empty()) {
    rsa.resample_items = over.contains("items");
    rsa.resample_subjects = over.contains("subjects");
  }
  require(rsa.bootstrap > 0, "rsa.bootstrap", {table["resample"]});
}

}  // namespace

void read_rsa(const Value& root, Settings& settings) {
  const Value table = root["rsa"];
  Rsa rsa;
  read_measured(root, settings, rsa);
  read_places(table, settings.file.parent_path(), rsa);
  read_models(table, settings.file.parent_path(), rsa);
  read_methods(table, rsa);
  read_sampling(table, rsa);
  read_alphas(root, settings);
  require(rsa.encoding, "\"encoding\" in rsa.methods",
          {table["projection"], table["voxel_scores"], root["search"]["alphas"]});
  if (rsa.searchlight) {
    for (const char* key : {"atlas", "regions", "bootstrap", "split", "test_share", "group_by"}) {
      if (table[key]) table[key].fault("cannot go with a searchlight");
    }
    if (rsa.encoding) table["methods"].fault("must be \"classical\" with a searchlight");
  }
  settings.rsa = std::make_shared<const Rsa>(std::move(rsa));
}

}  // namespace gyrus::config
