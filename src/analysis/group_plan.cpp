#include "group_plan.hpp"

#include <fmt/ranges.h>

#include "group_participants.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::analysis {
namespace {

using Draws = stats::GroupTest::Draws;

/// By its path, or by the end of just one path.
Index find_map(const config::Settings& settings, const std::vector<std::string>& maps,
               const std::string& test, const std::string& name) {
  const auto ends_so = [&](const std::string& path) { return path.ends_with("/" + name); };
  auto found = std::ranges::find(maps, name);
  if (found == maps.end() && std::ranges::count_if(maps, ends_so) == 1)
    found = std::ranges::find_if(maps, ends_so);
  if (found == maps.end()) {
    refuse("{}: group test '{}' names no map: '{}'; the nearest is '{}'", settings.file.string(),
           test, name, nearest_name(name, maps));
  }
  return found - maps.begin();
}

std::string describe(const stats::GroupTest& test, const GroupDesign& design) {
  std::string note = fmt::format("{}, in {} subjects", design.effect, design.subjects.size());
  if (test.count(Draws::flips) == 0) return note;
  const auto draws = [&](Draws kind, const char* name) {
    return fmt::format("{} {} {}", test.exhaustive(kind) ? "all" : "a random", test.count(kind),
                       name);
  };
  note += fmt::format("; {}, by {}", test.scale().two_sided ? "two-sided" : "one-sided",
                      draws(Draws::flips, "sign flips"));
  if (test.count(Draws::permutations) > 0)
    note += " and " + draws(Draws::permutations, "permutations");
  return fmt::format("{}; the smallest possible p is {:.3g}", note, test.least_p());
}

}  // namespace

Tile PlannedTest::values(const Read& read) const {
  Tile all = read(map);
  if (minus) all -= read(*minus);
  if (all.rows() == std::ssize(subjects)) return all;
  return all(subjects, Eigen::all);
}

GroupPlan::GroupPlan(const config::Settings& settings, const std::vector<std::string>& subjects,
                     const std::vector<std::string>& maps, bool tests_means) {
  const config::Groups groups = settings.groups ? *settings.groups : config::Groups();
  const Participants participants(groups, subjects);
  std::vector<config::GroupTest> wanted = groups.tests;
  if (tests_means) wanted.emplace(wanted.begin());
  for (const config::GroupTest& each : wanted) {
    const std::string title = each.name.empty() ? "Group test" : "Group test " + each.name;
    const GroupDesign design = participants.design(each);
    PlannedTest planned{.subjects = design.subjects};
    std::string fault = design.model.fault();
    if (fault.empty() && settings.analysis == "isc" && design.model.tests_mean())
      fault = "each subject's map rests on the others' data, so their signs cannot flip apart";
    if (fault.empty()) {
      planned.test = std::make_shared<const stats::GroupTest>(
          design.model, each.two_sided.value_or(groups.two_sided), settings.seed, settings.draws);
      notes.push_back(fmt::format("{}: {}", title, describe(*planned.test, design)));
    } else {
      notes.push_back(fmt::format("{} cannot be made, and gets no p: {}.", title, fault));
    }
    if (!design.left_out.empty()) {
      notes.push_back(fmt::format("{} leaves out these subjects, for a missing value: {}", title,
                                  fmt::join(design.left_out, ", ")));
    }

    if (!each.paired.empty()) {
      planned.path = "between/" + each.name;
      planned.map = find_map(settings, maps, each.name, each.paired[0]);
      planned.minus = find_map(settings, maps, each.name, each.paired[1]);
      tests.push_back(planned);
      continue;
    }
    std::vector<bool> chosen(maps.size(), each.maps.empty());
    for (const std::string& name : each.maps)
      chosen[find_map(settings, maps, each.name, name)] = true;
    for (planned.map = 0; planned.map < std::ssize(maps); ++planned.map) {
      planned.path = maps[planned.map] + (each.name.empty() ? "" : "/between/" + each.name);
      if (chosen[planned.map]) tests.push_back(planned);
    }
  }
}

}  // namespace gyrus::analysis
