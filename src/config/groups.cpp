#include "gyrus/config/groups.hpp"

#include "gyrus/config/bids.hpp"
#include "names.hpp"
#include "readers.hpp"

namespace gyrus::config {
namespace {

constexpr Index max_tests = 1'000;
constexpr Index max_maps = 10'000;
constexpr Index max_columns = 100;
constexpr Index max_levels = 10'000;
constexpr Index max_counts = 20;

std::vector<std::string> read_labels(const Value& list, Index limit) {
  return read_distinct(list, limit, [](const Value& item) { return item.label(); });
}

std::vector<std::string> read_pair(const Value& list, std::string_view expected) {
  std::vector<std::string> pair = read_labels(list, max_levels);
  if (list && pair.size() != 2) list.must_be(expected);
  return pair;
}

std::optional<bool> read_two_sided(const Value& value) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  if (text != "two-sided" && text != "greater") value.must_be(R"("two-sided" or "greater")");
  return text == "two-sided";
}

GroupTest read_test(const Value& table, bool has_participants) {
  GroupTest test{.name = table["name"].required().label().value_or(""),
                 .maps = read_labels(table["maps"], max_maps),
                 .paired = read_pair(table["paired"], "two maps, the first less the second"),
                 .two_sided = read_two_sided(table["alternative"]),
                 .compare = table["compare"].text(),
                 .levels = read_pair(table["levels"], "two values, the first less the second"),
                 .covariate = table["covariate"].text(),
                 .nuisance = read_labels(table["nuisance"], max_columns),
                 .blocks = table["blocks"].text(),
                 .families = table["families"].text()};
  for (const auto& [column, values] : table["where"].entries(max_columns))
    test.where[column] = read_labels(values, max_levels);
  if (table["maps"] && table["paired"]) table["maps"].fault("has no use with paired maps");
  if (table["levels"] && !test.compare) table["levels"].fault("has no use without compare");
  if (test.compare && test.covariate)
    table["covariate"].fault("and compare are two tests; to adjust for one, list it in nuisance");
  for (const char* key : {"compare", "covariate", "nuisance", "blocks", "families", "where"}) {
    if (table[key] && !has_participants) table[key].fault("needs groups.participants");
  }
  return test;
}

Groups read_tests(const Value& table, const Settings& settings) {
  Groups groups;
  if (const auto& bids = settings.data.bids; bids && table["test"] && !bids->participants.empty())
    groups.participants = bids->participants;
  if (const auto file = read_path(table["participants"], settings.file.parent_path()))
    groups.participants = file->for_subject("");
  groups.id = table["id"].text().value_or(groups.id);
  groups.coverage = read_positive(table["coverage"]).value_or(groups.coverage);
  if (groups.coverage > 1) table["coverage"].must_be("a share of the subjects, at most 1");
  groups.two_sided = read_two_sided(table["alternative"]).value_or(groups.two_sided);
  NameSet names;
  for (const Value& test : table["test"].items(max_tests)) {
    groups.tests.push_back(read_test(test, groups.participants.has_value()));
    if (test["name"].label()) names.add(groups.tests.back().name, test["name"]);
  }
  return groups;
}

}  // namespace

void read_groups(const Value& root, Settings& settings) {
  settings.groups = std::make_shared<const Groups>(read_tests(root["groups"], settings));
}

void read_ridge_groups(const Value& root, Settings& settings) {
  Groups groups = read_tests(root["groups"], settings);
  groups.at_least = read_distinct(root["groups"]["at_least"], max_counts,
                                  [](const Value& item) { return item.integer(1); });
  settings.groups = std::make_shared<const Groups>(std::move(groups));
}

void read_group_analysis(const Value& root, Settings& settings) {
  const std::filesystem::path folder = settings.file.parent_path();
  Groups groups = read_tests(root["groups"], settings);
  NameSet names;
  const Value maps = root["maps"].required("add a [maps] table, with NAME = \"FILE\"");
  for (const auto& [name, value] : maps.entries(max_maps)) {
    names.add(name, value);
    if (name == "between") value.fault("has a name that is kept for paired tests");
    if (const auto file = read_path(value, folder)) groups.stacks.push_back({name, *file});
  }
  if (maps && maps.entries(max_maps).empty()) maps.fault("names no map");
  const Value data = root["data"];
  settings.data.mask = read_path(data["mask"], folder);
  if (const Value mesh = data["mesh"]) settings.data.meshes = read_paths(mesh, folder);
  settings.data.dataset = data["dataset"].text().value_or("");
  groups.zero_is_missing = data["zero_is_missing"].boolean();
  settings.groups = std::make_shared<const Groups>(std::move(groups));
}

}  // namespace gyrus::config
