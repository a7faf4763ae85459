#include "gyrus/config/band.hpp"

#include "gyrus/core/nearest.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

using design::Resampling;

constexpr Index max_names = 10'000;
constexpr Index max_dimensions = 100'000;

std::vector<std::string> read_names(const Value& list) {
  return read_distinct(list, max_names, [](const Value& item) { return item.label(); });
}

template <typename Option>
Option read_option(const Value& value, const std::map<std::string, Option>& options,
                   Option otherwise) {
  const auto text = value.text();
  if (!text) return otherwise;
  if (options.contains(*text)) return options.at(*text);
  std::string names;
  for (const auto& option : options) names += (names.empty() ? "\"" : ", \"") + option.first + '"';
  value.must_be("one of " + names);
  return otherwise;
}

void forbid_both(const Value& table, const std::string& first, const std::string& second) {
  if (table[first] && table[second]) table[second].fault(fmt::format("cannot go with {}", first));
}

std::optional<BandClock> read_clock(const Value& table, const std::filesystem::path& folder,
                                    bool is_events) {
  BandClock clock{.rate = read_positive(table["rate"]),
                  .onset = table["onset"].text().value_or("onset"),
                  .offset = table["offset"].text(),
                  .duration = table["duration"].text(),
                  .run = table["run"].text(),
                  .start = table["start"].number().value_or(0),
                  .partial = table["partial"].boolean().value_or(false)};
  if (table["times"]) clock.tables = read_paths(table["times"], folder);
  const bool timed = table["onset"] || table["times"] || is_events;
  require(timed, "onset", {table["offset"], table["duration"], table["run"]});
  require(bool{table["rate"]}, "rate", {table["partial"]});
  require(timed || table["rate"], "onset or rate", {table["start"], table["resample"]});
  if (timed && table["rate"]) table["rate"].fault("cannot go with onsets");
  forbid_both(table, "offset", "duration");
  if (!timed && !table["rate"]) return std::nullopt;
  return clock;
}

}  // namespace

std::shared_ptr<const BandRecipe> read_band_recipe(const Value& table, const Band& band,
                                                   const Settings& settings) {
  BandRecipe recipe{.categories = read_names(table["categories"]),
                    .separator = table["separator"].text().value_or(""),
                    .components = table["pca"].integer(1, max_dimensions),
                    .projection = table["project"].integer(1, max_dimensions),
                    .is_events = band.files.size() == 1 && band.files[0].text == "{events}"};
  for (const auto& [name, columns] : table["average"].entries(max_names))
    recipe.averages.push_back({name, read_names(columns)});
  for (const auto& [word, number] : table["codes"].entries(max_names))
    recipe.codes[lower_case(word)] = number.number().value_or(0);
  recipe.missing = read_option<Missing>(
      table["missing"], {{"zero", Missing::zero}, {"mean", Missing::mean}}, Missing::refuse);
  recipe.clock = read_clock(table, settings.file.parent_path(), recipe.is_events);
  recipe.resampling = read_option<Resampling>(
      table["resample"],
      {{"overlap", Resampling::overlap},
       {"mean", Resampling::mean},
       {"lanczos", Resampling::lanczos}},
      table["rate"] || table["offset"] ? Resampling::mean : Resampling::overlap);
  if (table["hrf"].boolean().value_or(false)) {
    recipe.resampling = Resampling::haemodynamic;
    forbid_both(table, "hrf", "resample");
  }

  require(bool{table["categories"]}, "categories", {table["separator"]});
  require(settings.data.tr.has_value(), "data.tr",
          {table["onset"], table["times"], table["rate"], table["hrf"]});
  if (recipe.is_events) require(settings.data.bids != nullptr, "data.bids", {table["file"]});
  return std::make_shared<const BandRecipe>(std::move(recipe));
}

}  // namespace gyrus::config
