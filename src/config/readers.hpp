#pragma once

#include <fmt/core.h>

#include <set>

#include "gyrus/config/document.hpp"
#include "gyrus/config/settings.hpp"

// What the analyses share in reading their keys. Each reads its own in a file of its own, so the
// keys of another are unknown.
namespace gyrus::config {

inline constexpr Index max_draws = 10'000'000;
inline constexpr Index max_runs = 100'000;
inline constexpr Index max_samples = 1'000'000'000;

/// Records a fault for each of `dependents` that is present without the key `name`.
void require(bool given, std::string_view name, std::initializer_list<Value> dependents);
bool names_subject(const PathPattern& pattern);
std::optional<double> read_positive(const Value& value);
std::optional<PathPattern> read_path(const Value& value, const std::filesystem::path& folder);
/// A required path, or a list with one per run.
std::vector<PathPattern> read_paths(const Value& value, const std::filesystem::path& folder);
FoldRule read_folds(const Value& value);
void read_alphas(const Value& root, Settings& settings);
/// The keys of the search, the null and the solver that all ridge maps have.
void read_ridge_maps(const Value& root, Settings& settings);

/// The keys of [null] that every voxelwise test has.
void read_inference(const Value& root, Settings& settings);

/// The items that `read` accepts, in their order, with a fault for each repeat.
template <class Read>
auto read_distinct(const Value& list, Index limit, Read read) {
  using Item = std::invoke_result_t<Read, const Value&>::value_type;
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

/// data.bids and the keys beside it. Fills in the subjects and the TR.
void read_bids(const Value& table, const std::filesystem::path& folder, Data& data);

/// The keys of a [[band]] that say how its files become features.
std::shared_ptr<const BandRecipe> read_band_recipe(const Value& table, const Band& band,
                                                   const Settings& settings);

/// data.confounds and the filters of [preprocess], once the rest of `data` is read.
void read_cleaning(const Value& root, const std::filesystem::path& folder, Data& data);

/// [regions], which any analysis may have.
void read_regions(const Value& root, Settings& settings);

/// data.events and preprocess.percent_change.
void read_event_files(const Value& root, Settings& settings);
/// Those and [trials], for the analyses of trial patterns.
void read_trials(const Value& root, Settings& settings);

/// [groups], for an analysis with tests between subjects.
void read_groups(const Value& root, Settings& settings);
/// The same with `at_least`, for ridge maps.
void read_ridge_groups(const Value& root, Settings& settings);
/// It reads its own [data], but for the subjects.
void read_group_analysis(const Value& root, Settings& settings);
/// [isc] and [ceiling], for an encoding analysis.
void read_mask_and_ceiling(const Value& root, Settings& settings);

// These find the seed, [data] but for its subjects, preprocess.standardize and null.draws read.
void read_decoding(const Value& root, Settings& settings);
void read_encoding(const Value& root, Settings& settings);
void read_isc(const Value& root, Settings& settings);
void read_localiser(const Value& root, Settings& settings);
void read_composition(const Value& root, Settings& settings);
void read_rsa(const Value& root, Settings& settings);

}  // namespace gyrus::config
