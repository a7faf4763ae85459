#include "gyrus/config/localiser.hpp"

#include <charconv>
#include <cmath>
#include <sstream>

#include "gyrus/config/cleaning.hpp"
#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_contrasts = 200;
constexpr Index max_conditions = 1'000;
constexpr Index max_localisers = 100;
constexpr double default_high_pass = 128;

using Weights = std::map<std::string, double>;

/// "face", "0.5 * face" or "-face". False if it is none of them.
bool add_term(Weights& weights, std::string_view term, double weight) {
  if (term.starts_with('-')) {
    term.remove_prefix(1);
    weight = -weight;
  }
  if (const std::size_t star = term.find('*'); star != std::string_view::npos) {
    double factor = 0;
    const auto [end, error] = std::from_chars(term.data(), term.data() + star, factor);
    if (error != std::errc() || term.find_first_not_of(' ', end - term.data()) != star)
      return false;
    weight *= factor;
    term.remove_prefix(std::min(term.size(), term.find_first_not_of(' ', star + 1)));
  }
  weights[std::string(term)] += weight;
  return !term.empty();
}

/// Signs stand between spaces, since a condition's name may hold a hyphen.
std::optional<Weights> parse_sum(const std::string& text) {
  Weights weights;
  std::istringstream words(text);
  std::string term;
  double sign = 1;
  for (std::string word; words >> word;) {
    if (word != "+" && word != "-") {
      term += (term.empty() ? "" : " ") + word;
      continue;
    }
    if (!add_term(weights, term, sign)) return std::nullopt;
    term.clear();
    sign = word == "+" ? 1 : -1;
  }
  return add_term(weights, term, sign) ? std::optional(weights) : std::nullopt;
}

Weights read_weights(const Value& value) {
  Weights weights;
  if (!value.is_text()) {
    for (const auto& [condition, weight] : value.entries(max_conditions))
      weights[condition] = weight.number().value_or(1);
  } else if (const auto parsed = parse_sum(value.text().value_or(""))) {
    weights = *parsed;
  } else {
    value.must_be(R"(a sum such as "face - 0.5 * house - 0.5 * chair", or a table of weights)");
    return {};
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
  const auto is_sane = [](const auto& entry) {
    return std::abs(entry.second) >= 1e-6 && std::abs(entry.second) <= 1e6;
  };
  if (weights.empty() || !std::ranges::all_of(weights, is_sane))
    value.fault("must give some conditions a weight, of a size from 1e-6 to 1e6");
  return weights;
}

std::vector<NamedContrast> read_contrasts(const Value& table) {
  std::vector<NamedContrast> contrasts;
  NameSet names;
  const Value given = table.required(R"(name some, as in faces = "face - house")");
  for (const auto& [name, value] : given.entries(max_contrasts)) {
    names.add(name, value);
    contrasts.push_back({name, read_weights(value)});
  }
  if (table && contrasts.empty()) table.fault("names no contrast");
  return contrasts;
}

FunctionalRegions read_functional_regions(const Value& table,
                                          const std::vector<NamedContrast>& contrasts,
                                          const std::filesystem::path& folder) {
  const Value contrast = table["contrast"].required();
  const auto contrast_name = contrast.text();
  FunctionalRegions regions{
      .name = table["name"].label().value_or(contrast_name.value_or("")),
      .contrast =
          std::ranges::find(contrasts, contrast_name, &NamedContrast::name) - contrasts.begin(),
      .parcels = read_path(table["parcels"], folder),
      .names = read_path(table["names"], folder),
      .top = read_positive(table["top"]),
      .voxels = table["voxels"].integer(1),
      .threshold = table["threshold"].number(),
      .runs = read_distinct(table["runs"], max_runs,
                            [](const Value& item) { return item.integer(1, max_runs); })};
  for (Index& run : regions.runs) --run;
  if (contrast_name && regions.contrast == std::ssize(contrasts))
    contrast.must_be("a name from [contrasts]");
  if (regions.top > 1) table["top"].must_be("a share, such as 0.1");
  if (!regions.top && !regions.voxels && !regions.threshold) regions.top = 0.1;
  require(regions.parcels.has_value(), "parcels", {table["names"]});
  return regions;
}

/// Unfiltered drift would dwarf the effects, so there is a filter unless the config chooses one.
void filter_by_default(const Value& preprocess, Data& data) {
  if (preprocess["high_pass"] || preprocess["detrend"]) return;
  Cleaning cleaning = data.cleaning ? *data.cleaning : Cleaning();
  cleaning.high_pass = default_high_pass;
  data.cleaning = std::make_shared<const Cleaning>(std::move(cleaning));
}

}  // namespace

void read_localiser(const Value& root, Settings& settings) {
  read_event_files(root, settings);
  if (root["data"]["samples"]) root["data"]["samples"].fault("has no use here; give data.events");
  if (settings.trials.events.empty()) (void)root["data"]["events"].required();
  read_groups(root, settings);
  filter_by_default(root["preprocess"], settings.data);

  const Value glm = root["glm"];
  const std::string noise = glm["noise"].text().value_or("ar1");
  if (noise != "ar1" && noise != "white") glm["noise"].must_be(R"("ar1" or "white")");
  Localiser localiser{.condition = glm["condition"].text(),
                      .amplitude = glm["amplitude"].text(),
                      .duration = glm["duration"].number(),
                      .ignore = read_distinct(glm["ignore"], max_conditions,
                                              [](const Value& item) { return item.label(); }),
                      .slice_time = glm["slice_time"].number(),
                      .whitens = noise == "ar1",
                      .contrasts = read_contrasts(root["contrasts"])};
  if (localiser.duration.value_or(0) < 0) glm["duration"].must_be("0 or more");
  NameSet names;
  for (const Value& table : root["localiser"].items(max_localisers)) {
    localiser.regions.push_back(
        read_functional_regions(table, localiser.contrasts, settings.file.parent_path()));
    names.add(localiser.regions.back().name, table);
  }
  settings.localiser = std::make_shared<const Localiser>(std::move(localiser));
}

}  // namespace gyrus::config
