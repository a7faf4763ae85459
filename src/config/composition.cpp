#include "gyrus/config/composition.hpp"

#include <fmt/ranges.h>

#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_own_models = 20;
constexpr Index max_candidates = 10'000;
constexpr Index max_stable_voxels = 100'000'000;
constexpr Index max_chains = 1'000;
constexpr Index max_sweeps = 1'000'000;

const std::vector<std::string> models{"modifier", "head",     "additive",     "multiplicative",
                                      "weighted", "dilation", "concatenation"};
const std::vector<std::string> likenesses{"correlation", "norms", "buffet"};

std::vector<std::string> read_choices(const Value& list, const std::vector<std::string>& known) {
  return read_distinct(list, std::ssize(known), [&](const Value& item) {
    auto name = item.text();
    if (name && std::ranges::count(known, *name) == 0)
      item.must_be(fmt::format("one of \"{}\"", fmt::join(known, "\", \"")));
    return name;
  });
}

void read_files(const Value& table, const std::filesystem::path& folder, Composition& wanted) {
  const auto read_file = [&](const Value& value) -> std::optional<std::filesystem::path> {
    const auto pattern = read_path(value, folder);
    if (!pattern) return std::nullopt;
    return folder / pattern->text;
  };
  wanted.vectors = read_file(table["vectors"]);
  wanted.norms = read_file(table["norms"]);
  NameSet names;
  for (const auto& [name, value] : table["phrase_vectors"].entries(max_own_models)) {
    names.add(name, value);
    if (std::ranges::count(models, name) > 0 || name == product_model)
      value.fault("has the name of a built-in model");
    wanted.phrase_vectors[name] = read_file(value).value_or("");
  }
  if (!wanted.norms && (table["models"] || wanted.phrase_vectors.empty()))
    (void)table["vectors"].required("word vectors; or else give composition.norms");
}

void read_choices_of_figures(const Value& table, Composition& wanted) {
  const auto read_switch = [&](const char* key, bool& value) {
    value = table[key].boolean().value_or(value);
  };
  read_switch("type_bands", wanted.type_bands);
  read_switch("single_words", wanted.single_words);
  read_switch("maps", wanted.maps);
  read_switch("pairs", wanted.pairs);
  read_switch("product", wanted.product);
  read_switch("two_vs_two", wanted.two_vs_two);
  wanted.in_sample = table["in_sample"].boolean();
  wanted.stable_voxels = table["stable_voxels"].integer(0, max_stable_voxels);
  if (wanted.stable_voxels == 1) table["stable_voxels"].must_be("0 for all voxels, or at least 2");
  wanted.models = read_choices(table["models"], models);
  for (const std::string& name : read_choices(table["likeness"], likenesses))
    wanted.likeness.insert(name);

  if (wanted.type_bands && (!wanted.norms || wanted.vectors))
    table["type_bands"].fault("needs composition.norms, and no composition.vectors");
  if (wanted.likeness.contains("norms") && !wanted.norms)
    table["likeness"].fault("needs composition.norms");
}

}  // namespace

void read_composition(const Value& root, Settings& settings) {
  read_trials(root, settings);
  const Value table = root["composition"];
  Composition wanted;
  read_files(table, settings.file.parent_path(), wanted);
  read_choices_of_figures(table, wanted);
  wanted.modifier = table["modifier"].text();
  wanted.head = table["head"].text().value_or(wanted.head);
  wanted.by = table["by"].text();
  wanted.levels = read_distinct(table["levels"], 2, [](const Value& item) { return item.label(); });
  if (wanted.levels.size() == 1) table["levels"].must_be("a list of two values");
  if (table["levels"] && !wanted.by) table["levels"].fault("needs composition.by");
  wanted.chains = root["buffet"]["chains"].integer(2, max_chains).value_or(wanted.chains);
  wanted.sweeps = root["buffet"]["sweeps"].integer(8, max_sweeps).value_or(wanted.sweeps);
  settings.composition = std::make_shared<const Composition>(std::move(wanted));

  const auto read_phrase_folds = [](const Value& value) {
    const FoldRule rule = read_folds(value);
    if (!rule.count) value.must_be("a count, since a phrase's repeats are held out together");
    return rule;
  };
  settings.cv = {read_phrase_folds(root["cv"]["outer"]), read_phrase_folds(root["cv"]["inner"])};
  Search& search = settings.search;
  search.candidate_count =
      root["search"]["candidates"].integer(1, max_candidates).value_or(search.candidate_count);
  settings.output.weights = true;
  read_ridge_maps(root, settings);
}

}  // namespace gyrus::config
