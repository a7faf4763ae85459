#include "group_tests.hpp"

#include <fmt/core.h>

#include <set>

#include "gyrus/config/groups.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "map_tests.hpp"
#include "publications.hpp"
#include "region_stacks.hpp"

namespace gyrus::analysis {
namespace {

using engine::Records;
using engine::Unit;
using Draws = stats::GroupTest::Draws;

/// Tests are keyed by the group, which is numbered after the last subject, and by their own number.
struct Study {
  GroupPlan plan;
  GroupSpace space;
  Index subjects;
  SubjectMaps maps;

  [[nodiscard]] Tile values(Records& records, const PlannedTest& planned, Range tile) const {
    return planned.values([&](Index map) {
      Tile stack(subjects, tile.size());
      for (Index subject = 0; subject < subjects; ++subject)
        records.read(stacking, {.subject = subject, .part = map}, stack.row(subject), tile.begin);
      return stack;
    });
  }
  /// Of one copy of a tile's values.
  [[nodiscard]] double tile_bytes() const {
    return 4 * static_cast<double>(subjects *
                                   (space.shape().tiles[0].size() + compute::voxel_multiple));
  }
};

using SharedStudy = std::shared_ptr<const Study>;

engine::Stage stacking_stage(const SharedStudy& study) {
  std::set<Index> used;
  for (const PlannedTest& planned : study->plan.tests)
    used.insert({planned.map, planned.minus.value_or(planned.map)});
  const auto voxels = static_cast<double>(study->space.shape().voxels);
  engine::Stage stage{.name = stacking, .bytes = 40 * voxels, .records_per_unit = 1};
  for (const Index map : used) {
    for (Index subject = 0; subject < study->subjects; ++subject)
      stage.units.push_back({{.subject = subject, .part = map}, 1e6 + 300 * voxels});
  }
  stage.start = [study](Records& records) {
    return [&, study](const Unit& unit) {
      const engine::Address& at = unit.address;
      put_subject_map(
          records, at.subject, at.part,
          study->space.spread(at.subject, study->maps.read(records, at.subject, at.part)));
    };
  };
  return stage;
}

NullCost cost_of(const Study& study, const stats::GroupTest& test, Draws kind) {
  const auto products = static_cast<double>(test.products());
  const auto subjects = static_cast<double>(test.model().subjects());
  NullCost cost{
      .per_voxel = subjects * (300 + 100 * products * (kind == Draws::flips ? products : 1)),
      .per_draw = subjects + 15,
      .bytes = study.tile_bytes() * (5 + (kind == Draws::flips ? products : 0))};
  if (test.products() == 1) return cost;
  cost.per_draw = products * (subjects + 8) + 50;
  cost.bytes += stats::HostStatistic::bytes(study.space.shape().tiles[0].size(), test.count(kind)) +
                4 * subjects * (2 + products) * compute::cpu_grain.rows;
  return cost;
}

/// Every planned test has flips, if only as NaN. Those with permutations are confirmed by them.
SharedTests tests_of(const SharedStudy& study, const config::Settings& settings,
                     const std::shared_ptr<compute::Device>& device, Draws kind,
                     const SharedTests& permutations) {
  Null null{.name = kind == Draws::flips ? "group flips" : "group shuffles",
            .device = device,
            .start = [study, device, kind](Records& records) {
              return [&records, study, device, kind](const MapTest& test, Range tile) {
                const PlannedTest& planned = study->plan.tests[test.key.part];
                return planned.test->statistic(*device, kind,
                                               study->values(records, planned, tile));
              };
            }};
  const Subject& shape = study->space.shape();
  const bool is_light = !study->maps.read;
  if (is_light) null.light_inputs = {stacking};
  for (Index number = 0; number < std::ssize(study->plan.tests); ++number) {
    const PlannedTest& planned = study->plan.tests[number];
    MapTest test{.key = {study->subjects, number},
                 .shape = &shape,
                 .is_group = true,
                 .map = planned.path,
                 .draws = planned.test ? planned.test->count(kind) : 0,
                 .possible = planned.test != nullptr};
    if (kind == Draws::permutations && test.draws == 0) continue;
    if (planned.test) {
      test.exhaustive = planned.test->exhaustive(kind);
      test.scale = planned.test->scale();
      test.cost = cost_of(*study, *planned.test, kind);
    }
    if (is_light) test.strands = [&shape](Range tile) { return shape.strand_of(tile); };
    if (permutations && permutations->has(test.key))
      test.confirmed_by = {permutations, test.key, "permutation_"};
    null.tests.push_back(std::move(test));
  }
  return std::make_shared<const MapTests>(settings, std::move(null));
}

stats::GroupEstimate estimate(const Study& study, Records& records, const PlannedTest& planned) {
  const Eigen::ArrayXf missing = Eigen::ArrayXf::Constant(study.space.shape().voxels, NAN);
  stats::GroupEstimate whole{missing, missing, missing};
  if (!planned.test) return whole;
  for (const Range tile : study.space.shape().tiles) {
    const stats::GroupEstimate part = planned.test->estimate(study.values(records, planned, tile));
    whole.effect.segment(tile.begin, tile.size()) = part.effect;
    whole.t.segment(tile.begin, tile.size()) = part.t;
    whole.subjects.segment(tile.begin, tile.size()) = part.subjects;
  }
  return whole;
}

/// `tests` is null without draws.
void write(const Study& study, const MapTests* tests, Records& records,
           const engine::Output& output, const engine::Address& at) {
  const PlannedTest& planned = study.plan.tests[at.part];
  const MapPlace place(study.space.shape(), true, planned.path);
  const stats::GroupEstimate found = estimate(study, records, planned);
  place.write(output, "effect", found.effect);
  place.write(output, "t", found.t);
  place.write(output, "subjects", found.subjects);
  if (tests) tests->write(records, output, {at.subject, at.part}, "effect", found.effect);
  records.put(
      "group figures", at,
      std::array{mean_of_numbers(found.effect), static_cast<double>(found.t.isNaN().count())});
}

engine::Summary summarise(const Study& study, const MapTests* tests, Records& records) {
  engine::Summary summary;
  for (Index number = 0; number < std::ssize(study.plan.tests); ++number) {
    const std::string& path = study.plan.tests[number].path;
    const auto figures =
        records.get<double>("group figures", {.subject = study.subjects, .part = number});
    summary.figures.push_back({"group", path, "mean_effect", figures[0]});
    summary.figures.push_back({"group", path, "excluded_voxels", figures[1]});
    if (!tests) continue;
    const Passing passing = tests->summarise(summary, records, {study.subjects, number});
    if (!study.plan.tests[number].test) continue;
    summary.notes.push_back(fmt::format(
        "group, {}: {} voxels with p_fwer <= {}{}", path,
        std::isnan(passing.voxels) ? 0 : passing.voxels, significance,
        figures[1] == 0
            ? ""
            : fmt::format("; {} are NaN, as they are constant or too few subjects have them",
                          figures[1])));
  }
  return summary;
}

engine::Publication publication(const SharedStudy& study, const SharedTests& tests) {
  const Subject& shape = study->space.shape();
  const MapCost each(shape);
  engine::Publication result{.bytes = each.bytes + 4 * study->tile_bytes()};
  for (Index number = 0; number < std::ssize(study->plan.tests); ++number) {
    const MapPlace place(shape, true, study->plan.tests[number].path);
    for (const char* measure : {"effect", "t", "subjects"}) place.declare(result.layout, measure);
    const double of_test = tests ? tests->declare(result, {study->subjects, number}) : 0;
    result.units.push_back(
        {{.subject = study->subjects, .part = number},
         3 * each.cost + of_test + 400 * static_cast<double>(study->subjects * shape.voxels)});
  }
  result.start = [study, tests](Records& records, const engine::Output& output) {
    return [&, study, tests](const Unit& unit) {
      write(*study, tests.get(), records, output, unit.address);
    };
  };
  result.summarise = [study, tests](Records& records) {
    return summarise(*study, tests.get(), records);
  };
  return result;
}

/// What gives the units' addresses their meaning.
std::string partition_of(const GroupPlan& plan) {
  std::string partition;
  for (const PlannedTest& planned : plan.tests) {
    if (!planned.test) continue;
    partition += fmt::format("{} {} {};", planned.path, planned.test->exhaustive(Draws::flips),
                             planned.test->exhaustive(Draws::permutations));
  }
  return partition;
}

}  // namespace

void put_subject_map(Records& records, Index subject, Index map, const Eigen::ArrayXf& values) {
  records.put(stacking, {.subject = subject, .part = map}, values);
}

std::shared_ptr<const GroupPlan> add_group_tests(engine::Job& job, const config::Settings& settings,
                                                 const std::shared_ptr<compute::Device>& device,
                                                 const std::vector<Subject>& subjects,
                                                 SubjectMaps maps) {
  GroupSpace space(subjects);
  if (settings.regions) append(job.publication, show_stacks(subjects, space.shape(), maps));
  const bool has_figures = subjects.size() > 1 && (settings.regions || maps.has_figures);
  if (!space.exists() && !has_figures && settings.groups && !settings.groups->tests.empty()) {
    refuse("{}: groups.test needs several subjects whose voxels lie on one grid",
           settings.file.string());
  }
  std::vector<std::string> ids;
  ids.reserve(subjects.size());
  for (const Subject& subject : subjects) ids.push_back(subject.id);
  GroupPlan plan(settings, ids, maps.paths, maps.tests_means && space.exists());
  if (!space.exists()) plan.tests.clear();
  const auto study = std::make_shared<const Study>(
      Study{std::move(plan), std::move(space), std::ssize(subjects), std::move(maps)});
  if (settings.groups && settings.groups->participants)
    job.identity.inputs.push_back(*settings.groups->participants);
  if (study->plan.tests.empty()) return {study, &study->plan};

  job.identity.partition += partition_of(study->plan);
  std::ranges::copy(study->plan.notes, std::back_inserter(job.notes));
  if (study->maps.read) job.stages.push_back(stacking_stage(study));
  SharedTests flips;
  if (settings.draws > 0) {
    const SharedTests permutations = tests_of(study, settings, device, Draws::permutations, {});
    flips = tests_of(study, settings, device, Draws::flips, permutations);
    permutations->add_stages(job);
    flips->add_stages(job);
  }
  append(job.publication, publication(study, flips));
  return {study, &study->plan};
}

}  // namespace gyrus::analysis
