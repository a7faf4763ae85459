#include "mapping_groups.hpp"

#include <fmt/core.h>

#include "group_tests.hpp"
#include "gyrus/config/groups.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/stats/at_least.hpp"
#include "gyrus/stats/score_statistic.hpp"
#include "mapping_null.hpp"
#include "mapping_scores.hpp"
#include "publications.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Latest;
using engine::Records;

/// Of the subjects' noise models. Those beyond it are fitted again for each tile.
constexpr double most_kept_bytes = 256e6;

/// A test's key has k for its subject, and the map for its part.
std::string path_of(const Study& study, TestKey key) {
  return fmt::format("{}/at_least/{}", study.outline.maps[key.part], key.subject);
}

/// Pooling needs the same blocks in all, and a test that rests on the flips alone.
bool can_pool(const Study& study, Index least) {
  return study.tests_group() && std::ssize(study.alike) >= least && !study.refits() &&
         !study.tests_gains();
}

class PooledSource {
 public:
  PooledSource(const Study& study, Records& records)
      : study_(study),
        cohort_(study.cohort_of(study.group())),
        records_(records),
        signs_(std::make_shared<stats::SignOperators>(*study.device, cohort_.flips,
                                                      cohort_.sampling.blocks)) {}

  std::shared_ptr<stats::Statistic> operator()(const MapTest& test, Range tile) {
    const Index map = test.key.part;
    const stats::Contrast& contrast = contrast_(map, [&] {
      noises_.clear();
      return stats::Contrast(cohort_.problem.features, cohort_.tests[map].columns,
                             cohort_.sampling);
    });
    const Index blocks = cohort_.sampling.blocks.count();
    Tile pairs = Tile::Zero(compute::pair_row(blocks, 0, blocks), tile.size());
    Tile observed = Tile::Constant(study_.group(), tile.size(), NAN);
    for (const Index subject : study_.alike) {
      if (!study_.cohort_of(subject).tests[map].possible()) continue;
      stats::ScoreStatistic scores(*study_.device, contrast, noise_of(contrast, subject), *signs_);
      const Tile own = study_.space.gather(subject, tile, 1 + pairs.rows(), NAN, [&](Range voxels) {
        scores.load(read_responses(records_, subject, voxels, cohort_.samples()));
        return scores.scaled_pairs();
      });
      observed.row(subject) = own.row(0);
      pairs +=
          own.bottomRows(pairs.rows()).unaryExpr([](float x) { return std::isnan(x) ? 0 : x; });
    }
    return std::make_shared<stats::PooledScores>(*study_.device, cohort_.sampling.blocks, *signs_,
                                                 test.key.subject, observed, std::move(pairs));
  }

 private:
  stats::SubjectNoise noise_of(const stats::Contrast& contrast, Index subject) {
    if (const auto kept = noises_.find(subject); kept != noises_.end()) return kept->second;
    const Matrix probes =
        cohort_.sampling.tr ? read_probes(records_, subject, study_.subjects[subject]) : Matrix();
    stats::SubjectNoise noise = contrast.noise_of(probes, study_.removed_from(subject));
    if (8 * static_cast<double>(noise.basis().size() * std::ssize(noises_)) < most_kept_bytes)
      noises_.emplace(subject, noise);
    return noise;
  }

  const Study& study_;
  const Cohort& cohort_;
  Records& records_;
  std::shared_ptr<stats::SignOperators> signs_;
  Latest<Index, stats::Contrast> contrast_;
  std::map<Index, stats::SubjectNoise> noises_;
};

NullCost pooled_cost(const Study& study, const NullCost& of_one, Index map) {
  const Cohort& cohort = study.cohort_of(study.group());
  const Index blocks = cohort.sampling.blocks.count();
  const auto pairs = static_cast<double>(compute::pair_row(blocks, 0, blocks));
  const auto subjects = static_cast<double>(study.alike.size());
  const auto voxels = static_cast<double>(study.space.shape().tiles.front().size());
  const Test& test = cohort.tests[map];
  const auto noise = 8 * static_cast<double>(cohort.samples().size() * (test.others_rank + 50));
  const double per_subject = of_one.per_voxel + pairs * (150 + static_cast<double>(test.width)) +
                             of_one.setup / 4 / voxels;
  return {.setup = subjects * of_one.setup,
          .per_voxel = subjects * per_subject,
          .per_draw = pairs + 15,
          .bytes = of_one.bytes + 4 * pairs * (4 * voxels + compute::cpu_grain.rows) +
                   4 * subjects * voxels + std::min(most_kept_bytes, subjects * noise)};
}

void add_pooled(engine::Job& job, const SharedStudy& study, const MapTests& own,
                const std::vector<TestKey>& keys) {
  Null null{.name = study->tagged("pooled null"),
            .device = study->device,
            .start = [study](Records& records) { return PooledSource(*study, records); },
            .light_inputs = {"unpack", "clean"}};
  for (const TestKey key : keys) {
    const MapTest& of_mean = own.at({study->group(), key.part});
    null.tests.push_back({.key = key,
                          .shape = of_mean.shape,
                          .is_group = true,
                          .map = path_of(*study, key),
                          .draws = of_mean.draws,
                          .possible = of_mean.possible,
                          .cost = pooled_cost(*study, of_mean.cost, key.part)});
  }
  const auto tests = std::make_shared<const MapTests>(study->settings, std::move(null));
  tests->add_stages(job);
  append(job.publication, tests->publication("r2", [study](Records& records, const MapTest& test) {
    return read_scores(*study, records, study->group(), test.key.part);
  }));
}

void write_combined(const Study& study, const MapTests& own, Records& records,
                    const engine::Output& output, const engine::Address& at) {
  std::vector<stats::PValues> each;
  for (Index subject = 0; subject < study.group(); ++subject) {
    const stats::PValues p = own.read(records, {subject, at.part}).p;
    each.push_back({study.space.spread_doubles(subject, p.uncorrected),
                    study.space.spread_doubles(subject, p.family_wise)});
  }
  const stats::PValues p = stats::at_least(each, at.subject);
  const Eigen::ArrayXf r2 = read_scores(study, records, study.group(), at.part);
  const MapPlace place(study.space.shape(), true, path_of(study, {at.subject, at.part}));
  place.write(output, "r2", r2);
  place.write_test(output, {.observed = -p.uncorrected.log10().cast<float>()}, p, "r2", r2);
  records.put(study.tagged("combined passing"), at, std::array{Passing(p)});
}

engine::Publication combined(const SharedStudy& study, const SharedTests& own,
                             const std::vector<TestKey>& keys) {
  const Subject& shape = study->space.shape();
  const MapCost each(shape);
  const auto values = static_cast<double>(study->group() * shape.voxels);
  engine::Publication result{.bytes = 2 * each.bytes + 16 * values};
  for (const TestKey key : keys) {
    const MapPlace place(shape, true, path_of(*study, key));
    place.declare(result.layout, "r2");
    place.declare_test(result.layout, 0);
    result.units.push_back(
        {{.subject = key.subject, .part = key.part}, 6 * each.cost + 8e3 * values});
  }
  result.start = [study, own](Records& records, const engine::Output& output) {
    return [&, study, own](const engine::Unit& unit) {
      write_combined(*study, *own, records, output, unit.address);
    };
  };
  result.summarise = [study, keys](Records& records) {
    engine::Summary summary;
    for (const TestKey key : keys) {
      const Passing passing = records
                                  .get<Passing>(study->tagged("combined passing"),
                                                {.subject = key.subject, .part = key.part})
                                  .front();
      summary.figures.push_back(
          {"group", path_of(*study, key), "significant_voxels", passing.voxels, passing.least_p});
    }
    return summary;
  };
  return result;
}

void add_at_least(engine::Job& job, const SharedStudy& study) {
  std::vector<TestKey> pooled;
  std::vector<TestKey> others;
  for (Index map = 0; map < study->maps(); ++map) {
    for (const Index least : study->settings.groups->at_least)
      (can_pool(*study, least) ? pooled : others).push_back({least, map});
  }
  const SharedTests own = Tests(study).maps;
  if (!pooled.empty()) add_pooled(job, study, *own, pooled);
  if (!others.empty()) append(job.publication, combined(study, own, others));
}

}  // namespace

void add_groups(engine::Job& job, const std::vector<SharedStudy>& studies) {
  const Study& first = *studies.front();
  const config::Settings& settings = first.settings;
  SubjectMaps maps;
  std::vector<std::pair<SharedStudy, Index>> sources;
  for (const SharedStudy& study : studies) {
    for (Index map = 0; map < study->maps(); ++map) {
      maps.paths.push_back(study->outline.maps[map]);
      sources.emplace_back(study, map);
    }
  }
  maps.read = [sources](Records& records, Index subject, Index map) {
    return read_scores(*sources[map].first, records, subject, sources[map].second);
  };
  add_group_tests(job, settings, first.device, first.subjects, std::move(maps));
  if (!settings.groups->tests.empty()) {
    job.notes.emplace_back(
        "Tests between subjects speak of people like these, given these stimuli. They do not show "
        "that a feature matters.");
  }

  if (settings.groups->at_least.empty() || settings.draws == 0) return;
  for (const Index least : settings.groups->at_least) {
    if (!first.has_group() || least > first.group()) {
      refuse("{}: groups.at_least = {} needs {} subjects or more, whose voxels lie on one grid",
             settings.file.string(), least, std::max<Index>(2, least));
    }
    job.notes.push_back(fmt::format(
        "In at least {} of {} subjects: {}", least, first.group(),
        can_pool(first, least) ? "their statistics are pooled, under the same sign flips"
                               : "their p-values are combined, which has less power than pooling"));
  }
  for (const SharedStudy& study : studies) add_at_least(job, study);
}

}  // namespace gyrus::analysis::mapping
