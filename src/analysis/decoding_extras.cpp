#include "decoding_extras.hpp"

#include "decoding_results.hpp"
#include "decoding_scores.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "map_extras.hpp"
#include "publications.hpp"
#include "region_draws.hpp"

namespace gyrus::analysis::decoding {
namespace {

using engine::Records;

struct Map {
  Index question, slice, measure;
};

/// A test's part is the number of its map.
struct Maps {
  SharedStudy study;
  std::vector<Map> list;
  std::map<std::pair<Index, Index>, Subject> shapes;  ///< by subject and question
};

/// Its tiles hold whole records of the question's places.
Subject shape_of(const Study& study, Index subject, Index question) {
  constexpr Index narrowest_tile = 1024;
  const Subject& first = study.data.subjects[study.members(subject).front()];
  return {.id = first.id,
          .voxels = first.voxels,
          .space = first.space,
          .tiles = split_by_length({0, first.voxels},
                                   round_up(narrowest_tile, study.cuts[question].places))};
}

/// The observed value and then one of the study's ranges of draws, x the tile's places.
Tile read_tile(const Maps& maps, Records& records, TestKey key, Range tile, Range draws) {
  const auto [question, slice, measure] = maps.list[key.part];
  Tile values(1 + draws.size(), tile.size());
  for (const Range places : split_by_length(tile, maps.study->cuts[question].places)) {
    values.middleCols(places.begin - tile.begin, places.size()) =
        read_mean(*maps.study, records, {key.subject, slice, question, places, draws}, measure);
  }
  return values;
}

std::shared_ptr<stats::Statistic> statistic_of(const Maps& maps, compute::Device& device,
                                               Records& records, TestKey key, Range tile) {
  const std::vector<Range> stored = maps.study->draw_ranges(maps.list[key.part].question);
  engine::Latest<Range, Tile> latest;
  const Eigen::ArrayXf observed =
      latest(stored[0], [&] { return read_tile(maps, records, key, tile, stored[0]); }).row(0);
  return std::make_shared<stats::HostStatistic>(
      device, observed,
      [&maps, &records, key, tile, stored, latest](Range draws, Eigen::Ref<Tile> out) mutable {
        for (const Range range : stored) {
          const Range both = range.overlap(draws);
          if (both.empty()) continue;
          const Tile& values =
              latest(range, [&] { return read_tile(maps, records, key, tile, range); });
          out.middleRows(both.begin - draws.begin, both.size()) =
              values.middleRows(1 + both.begin - range.begin, both.size());
        }
      });
}

Null null_of(const std::shared_ptr<Maps>& maps) {
  const Study& study = *maps->study;
  const std::shared_ptr<compute::Device> device = compute::make_cpu_device();
  Null null{.name = "searchlight", .device = device, .start = [maps, device](Records& records) {
              return [&records, maps, device](const MapTest& test, Range tile) {
                return statistic_of(*maps, *device, records, test.key, tile);
              };
            }};
  for (const Index subject : study.reported()) {
    const auto members = static_cast<double>(study.members(subject).size());
    for (Index part = 0; part < std::ssize(maps->list); ++part) {
      const auto [number, slice, measure] = maps->list[part];
      const Question& question = study.questions[number];
      const Subject& shape =
          maps->shapes.try_emplace({subject, number}, shape_of(study, subject, number))
              .first->second;
      const auto held = static_cast<double>(study.cuts[number].draws * shape.tiles[0].size());
      null.tests.push_back(
          {.key = {subject, part},
           .shape = &shape,
           .is_group = subject == study.group(),
           .map = map_path(study, question, slice, measure),
           .draws = question.draws(),
           .cost = {.per_voxel = 1e6 * members, .per_draw = 1000 * members, .bytes = 50 * held},
           .exhaustive = question.shuffles[0].exhaustive()});
    }
  }
  return null;
}

}  // namespace

void add_extras(engine::Job& job, const SharedStudy& study) {
  config::Settings settings = study->settings;
  if (!settings.inference && !settings.regions) return;
  if (settings.inference && !study->is_searchlight()) {
    refuse("{}: null.clusters, tfce, across_maps, tail and distribution need decoding.searchlight",
           study->settings.file.string());
  }
  const auto maps = std::make_shared<Maps>(Maps{study});
  for (Index number = 0; number < std::ssize(study->questions); ++number) {
    const Question& question = study->questions[number];
    for (Index slice = 0; slice < study->slices() && question.draws() > 0; ++slice) {
      for (Index measure = 0; measure < question.measures(); ++measure)
        maps->list.push_back({number, slice, measure});
    }
  }
  if (settings.regions) add_region_tests(job, settings, null_of(maps));
  if (!settings.inference) return;
  settings.regions = nullptr;
  const auto tests = std::make_shared<const MapTests>(settings, null_of(maps));
  tests->add_stages(job);

  engine::Publication extras;
  for (const MapTest& test : tests->null().tests)
    extras.units.push_back({test.key.address(), declare_extras(*tests, extras, test)});
  extras.start = [tests, maps](Records& records, const engine::Output& output) {
    return [&, tests, maps](const engine::Unit& unit) {
      const MapTest& test = tests->at({unit.address.subject, unit.address.part});
      const Verdict verdict = tests->read(records, test.key);
      const Question& question = maps->study->questions[maps->list[test.key.part].question];
      write_extras(*tests, records, output, test, verdict, question.value_name(),
                   verdict.tally.observed);
    };
  };
  extras.summarise = [tests](Records& records) {
    engine::Summary summary;
    for (const MapTest& test : tests->null().tests)
      summarise_extras(*tests, summary, records, test);
    return summary;
  };
  append(job.publication, std::move(extras));
}

}  // namespace gyrus::analysis::decoding
