#include "gyrus/config/decoding.hpp"

#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_labels = 1'000;
constexpr Index max_sets = 1'000;

std::vector<std::string> read_labels(const Value& list) {
  return read_distinct(list, max_labels, [](const Value& item) { return item.label(); });
}

LabelSet read_set(const std::string& name, const Value& list) {
  LabelSet set{name, read_labels(list)};
  if (set.labels.size() == 1) list.must_be("two labels or more");
  std::ranges::sort(set.labels);
  return set;
}

std::vector<LabelSet> read_sets(const Value& table) {
  const Value labels = table["labels"];
  std::vector<LabelSet> sets;
  NameSet names;
  for (const auto& [name, list] : table["sets"].entries(max_sets)) {
    names.add(name, list);
    sets.push_back(read_set(name, list));
  }
  if (table["ignore"] && (labels || !sets.empty()))
    table["ignore"].fault("has no use where the labels are listed");
  if (sets.empty()) return {read_set("all", labels)};
  if (labels) labels.fault("and decoding.sets both choose labels; give one");
  return sets;
}

std::vector<std::pair<Index, Index>> read_comparisons(const Value& list,
                                                      const std::vector<LabelSet>& sets) {
  std::vector<std::pair<Index, Index>> comparisons;
  for (const Value& pair : list.items(max_sets)) {
    Indices numbers;
    for (const std::string& name : read_labels(pair))
      numbers.push_back(std::ranges::find(sets, name, &LabelSet::name) - sets.begin());
    if (numbers.size() != 2 || std::ranges::max(numbers) == std::ssize(sets)) {
      pair.must_be(R"(a pair of names from decoding.sets, as in compare = [["a", "b"]])");
      continue;
    }
    const std::vector<std::string>& first = sets[numbers[0]].labels;
    const auto shared = std::ranges::find_first_of(first, sets[numbers[1]].labels);
    if (shared != first.end()) pair.fault(fmt::format("names sets that share '{}'", *shared));
    const std::pair comparison(numbers[0], numbers[1]);
    if (std::ranges::count(comparisons, comparison) > 0) pair.fault("repeats an earlier pair");
    comparisons.push_back(comparison);
  }
  return comparisons;
}

std::optional<Transfer> read_transfer(const Value& table) {
  const Value condition = table["condition"];
  const Value train = table["train"];
  const Value test = table["test"];
  if (!condition && !train && !test) return std::nullopt;
  const char* reason = "condition, train and test go together";
  return Transfer{condition.required(reason).text().value_or(""),
                  read_labels(train.required(reason)), read_labels(test.required(reason))};
}

void read_classifier(const Value& table, Decoding& decoding) {
  const Value classifier = table["classifier"];
  decoding.classifier = classifier.text().value_or("logistic");
  const bool is_linear = decoding.classifier == "svm" || decoding.classifier == "logistic";
  if (!is_linear && decoding.classifier != "gnb" && decoding.classifier != "correlation")
    classifier.must_be(R"("gnb", "svm", "logistic" or "correlation")");
  const Value cost = table["cost"];
  decoding.cost = cost.number().value_or(decoding.cost);
  if (decoding.cost < 1e-6 || decoding.cost > 100) cost.must_be("from 1e-6 to 100");
  if (cost && !is_linear) cost.fault(R"(applies only to "svm" and "logistic")");
  decoding.stable_voxels = table["stable_voxels"].integer(1).value_or(0);
}

}  // namespace

void read_decoding(const Value& root, Settings& settings) {
  read_trials(root, settings);
  const Value table = root["decoding"];
  Decoding decoding{.label = table["label"].text().value_or("label"),
                    .folds = table["folds"].text().value_or("run"),
                    .blocks = table["blocks"].text(),
                    .ignore = read_labels(table["ignore"]),
                    .sets = read_sets(table),
                    .transfer = read_transfer(table),
                    .average = table["average"].boolean().value_or(false),
                    .atlas = read_path(table["atlas"], settings.file.parent_path()),
                    .searchlight = read_positive(table["searchlight"])};
  decoding.comparisons = read_comparisons(table["compare"], decoding.sets);
  read_classifier(table, decoding);
  for (const char* key : {"atlas", "stable_voxels", "compare"}) {
    if (decoding.searchlight && table[key]) table[key].fault("cannot go with a searchlight");
  }
  if (settings.regions && !decoding.searchlight)
    root["regions"].fault("summarises a searchlight; to decode each region, give decoding.atlas");
  settings.decoding = std::make_shared<const Decoding>(std::move(decoding));
}

}  // namespace gyrus::config
