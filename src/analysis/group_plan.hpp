#pragma once

#include <functional>

#include "gyrus/config/settings.hpp"
#include "gyrus/stats/group_test.hpp"

// The tests between subjects that [groups] asks for, of maps or of single figures.
namespace gyrus::analysis {

/// One test of one map, or of the difference of two.
struct PlannedTest {
  /// Subjects x columns of this map, in the order of all subjects.
  using Read = std::function<Tile(Index map)>;

  std::string path;  ///< "MAP" for the default test, else "MAP/between/NAME" or "between/NAME"
  Index map = 0;
  std::optional<Index> minus;
  Indices subjects;                              ///< who take part
  std::shared_ptr<const stats::GroupTest> test;  ///< null if the design cannot support it

  /// What `test` takes. For figures: test->estimate(values(read)), and test->test(values(read)).
  [[nodiscard]] Tile values(const Read& read) const;
};

struct GroupPlan {
  /// `maps` are paths such as "contrasts/faces". With `tests_means`, each one's mean is tested
  /// unasked, which is valid only where the subjects' errors are independent.
  GroupPlan(const config::Settings& settings, const std::vector<std::string>& subjects,
            const std::vector<std::string>& maps, bool tests_means);

  std::vector<PlannedTest> tests;
  std::vector<std::string> notes;  ///< what each test is, or why it cannot be made
};

}  // namespace gyrus::analysis
