#include "isc_maps.hpp"

#include <fmt/core.h>

#include "gyrus/stats/sum_statistic.hpp"
#include "publications.hpp"

namespace gyrus::analysis::isc {
namespace {

using engine::Records;

constexpr const char* map_name = "isc";

/// What a draw gives a sign each.
Index units_of(const Study& study, Terms kind) {
  return kind == Terms::by_pair ? study.needs.teams : study.plan.terms();
}

/// A test's key has its kind of terms as its part.
Null null_of(const SharedStudy& study, const std::string& name) {
  const auto start = [study](Records& records) -> StatisticSource {
    return [&records, study, operators = engine::Latest<Terms, stats::SignOperators>()](
               const MapTest& test, Range tile) mutable {
      using Kind = stats::SignOperators::Kind;
      const auto kind = static_cast<Terms>(test.key.part);
      stats::SignOperators& signs = operators(kind, [&] {
        const Index count = units_of(*study, kind);
        return stats::SignOperators(*study->device, study->flips(count),
                                    {.ranges = split_by_length({0, count}, 1),
                                     .touches_next = std::vector<bool>(count, false)});
      });
      return std::make_shared<stats::SumStatistic>(
          *study->device, read_terms(records, test.key.subject, kind, tile), signs,
          kind == Terms::by_pair ? Kind::pairs : Kind::signs);
    };
  };
  return {.name = name,
          .device = study->device,
          .start = start,
          .light_inputs = {"unpack", "clean", correlating}};
}

MapTest test_of(const Study& study, Index subject, Terms kind) {
  const Index units = units_of(study, kind);
  const auto terms = static_cast<double>(kind == Terms::by_pair ? units * (units - 1) / 2 : units);
  const Subject& shape = study.shape_of(subject);
  const auto width = static_cast<double>(shape.tiles.front().size() + compute::voxel_multiple);
  MapTest test{.key = {subject, static_cast<Index>(kind)},
               .shape = &shape,
               .is_group = subject == study.group(),
               .map = map_name,
               .draws = study.flips(units).count(),
               .possible = kind == Terms::by_pair || study.can_flip_terms(),
               .scale = {stats::Scale::Kind::sum, terms - 1},
               .cost = {.per_voxel = 300 * terms,
                        .per_draw = terms + 15,
                        .bytes = 24 * terms * (width + compute::cpu_grain.rows)}};
  test.exhaustive = study.flips(units).exhaustive();
  // In an encoding analysis, a strand is a tile of one subject, so these wait for the merge.
  if (study.settings.analysis == "isc")
    test.strands = [&shape](Range tile) { return shape.strand_of(tile); };
  return test;
}

/// Flips of frequencies hold under any autocorrelation, and flips of stretches of time under any
/// change of variance. Both must reject.
SharedTests add_tests(engine::Job& job, const SharedStudy& study, const config::Settings& settings,
                      const std::string& prefix, const Indices& subjects) {
  Null first = null_of(study, prefix + " null");
  Null second = null_of(study, prefix + " time null");
  const bool both = study->plan.has_frequencies();
  for (const Index subject : subjects) {
    const bool pairs = subject == study->group() && study->flips_subjects();
    const Terms terms = both ? Terms::by_frequency : Terms::by_time;
    first.tests.push_back(test_of(*study, subject, pairs ? Terms::by_pair : terms));
    if (both && !pairs) second.tests.push_back(test_of(*study, subject, Terms::by_time));
  }
  const auto in_time = std::make_shared<const MapTests>(settings, std::move(second));
  for (MapTest& test : first.tests) {
    const TestKey key{test.key.subject, static_cast<Index>(Terms::by_time)};
    if (in_time->has(key)) test.confirmed_by = {in_time, key, "time_"};
  }
  auto tests = std::make_shared<const MapTests>(settings, std::move(first));
  in_time->add_stages(job);
  tests->add_stages(job);
  return tests;
}

void add_notes(engine::Job& job, const Study& study) {
  const auto describe = [&](const char* whose, Terms kind, const char* units) {
    const stats::SignFlips flips = study.flips(units_of(study, kind));
    job.notes.push_back(
        fmt::format("ISC null of {}: {} {} sign flips of {} {}; the smallest possible p is {:.3g}",
                    whose, flips.exhaustive() ? "all" : "a random", flips.count(),
                    units_of(study, kind), units, 1 / static_cast<double>(flips.count() + 1)));
    job.identity.partition += fmt::format("isc {} ", flips.exhaustive());
  };
  const char* terms =
      study.plan.has_frequencies() ? "terms, by frequency and by time" : "blocks of stimuli";
  if (study.wanted().subject_tests && study.can_flip_terms()) {
    describe("each subject", Terms::by_time, terms);
  } else if (study.wanted().subject_tests) {
    job.notes.push_back(fmt::format(
        "The subjects' ISC maps cannot be tested, and get no p: they have only {} independent "
        "stretches or stimuli.",
        study.plan.terms()));
  }
  if (!study.flips_subjects()) return describe("the group", Terms::by_time, terms);
  describe("the group", Terms::by_pair,
           study.needs.teams < study.group() ? "teams of subjects" : "subjects");
}

/// Of maps without tests.
engine::Publication plain_publication(const SharedStudy& study, Range subjects) {
  const auto place_of = [study](Index subject) {
    return MapPlace(study->shape_of(subject), subject == study->group(), map_name);
  };
  const MapCost each(study->subjects.front());
  engine::Publication result{.bytes = each.bytes};
  for (const Index subject : indices_in(subjects)) {
    place_of(subject).declare(result.layout, "r");
    result.units.push_back({{.subject = subject}, each.cost});
  }
  result.start = [study, place_of](Records& records, const engine::Output& output) {
    return [&, study, place_of](const engine::Unit& unit) {
      const Index subject = unit.address.subject;
      place_of(subject).write(output, "r", read_r(*study, records, subject));
    };
  };
  return result;
}

engine::Summary summarise(const Study& study, Records& records) {
  engine::Summary summary;
  for (Index subject = 0; subject <= study.group(); ++subject) {
    const bool is_group = subject == study.group();
    const std::string id = is_group ? "group" : study.subjects[subject].id;
    const Eigen::ArrayXf r = read_r(study, records, subject);
    const double largest = r.maxCoeff<Eigen::PropagateNumbers>();
    const Index excluded = r.isNaN().count();
    summary.figures.push_back({id, map_name, "mean_r", mean_of_numbers(r)});
    summary.figures.push_back({id, map_name, "max_r", largest});
    summary.figures.push_back({id, map_name, "excluded_voxels", static_cast<double>(excluded)});
    if (is_group) {
      summary.notes.push_back(
          fmt::format("group, isc: mean r {:.3f}, largest {:.3f}", mean_of_numbers(r), largest));
    } else if (excluded > 0) {
      summary.notes.push_back(fmt::format(
          "Subject {}: {} of {} voxels are constant or not finite, in it or in all others, and are "
          "NaN in its ISC maps.",
          id, excluded, r.size()));
    }
  }
  return summary;
}

}  // namespace

SharedTests add_group_test(engine::Job& job, const SharedStudy& study) {
  config::Settings voxelwise = study->settings;
  voxelwise.inference = nullptr;
  return add_tests(job, study, voxelwise, "mask", {study->group()});
}

void add_maps(engine::Job& job, const SharedStudy& study) {
  append(job.publication,
         {.summarise = [study](Records& records) { return summarise(*study, records); }});
  // Without draws, the correlation stage puts no terms.
  job.identity.partition += fmt::format("isc {} ", study->needs.terms);
  Range tested{study->wanted().subject_tests ? 0 : study->group(), study->group() + 1};
  if (!study->needs.terms) tested.begin = tested.end;
  append(job.publication, plain_publication(study, {0, tested.begin}));
  if (tested.empty()) return;
  add_notes(job, *study);
  const SharedTests tests = add_tests(job, study, study->settings, "isc", indices_in(tested));
  append(job.publication, tests->publication("r", [study](Records& records, const MapTest& test) {
    return read_r(*study, records, test.key.subject);
  }));
}

}  // namespace gyrus::analysis::isc
