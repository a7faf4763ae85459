#include "decoding_regions.hpp"

#include <deque>

#include "decoding_results.hpp"
#include "decoding_scores.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "region_draws.hpp"

namespace gyrus::analysis::decoding {
namespace {

/// One map. Its tiles are the places of the units that decoded it.
struct Searchlight {
  engine::Address at;
  Index measure;
  Subject shape;
};

std::shared_ptr<stats::Statistic> statistic_of(const Study& study, compute::Device& host,
                                               engine::Records& records, const Searchlight& map,
                                               Range places) {
  const auto read = [&study, &records, &map, places](Range draws) {
    return read_mean(study, records, {map.at.subject, map.at.fold, map.at.part, places, draws},
                     map.measure);
  };
  const std::vector<Range> stored = study.draw_ranges(map.at.part);
  const auto fill = [read, stored](Range draws, Eigen::Ref<Tile> out) {
    for (const Range held : stored) {
      const Range part = held.overlap(draws);
      if (part.empty()) continue;
      out.middleRows(part.begin - draws.begin, part.size()) =
          read(held).middleRows(1 + part.begin - held.begin, part.size());
    }
  };
  return std::make_shared<stats::HostStatistic>(host, read(stored.front()).row(0).transpose(),
                                                fill);
}

}  // namespace

void add_searchlight_regions(engine::Job& job, const SharedStudy& study) {
  if (!study->settings.regions) return;
  const auto maps = std::make_shared<std::deque<Searchlight>>();
  Null null{.name = "searchlight", .device = compute::make_cpu_device()};
  for (const Index subject : study->reported()) {
    const Indices members = study->members(subject);
    const Subject& first = study->data.subjects[members.front()];
    for (Index number = 0; number < std::ssize(study->questions); ++number) {
      const Question& question = study->questions[number];
      const Cut cut = study->cuts[number];
      const NullCost cost{.per_draw = 1000 * static_cast<double>(members.size()),
                          .bytes = static_cast<double>(40 * cut.places * cut.draws) +
                                   stats::HostStatistic::bytes(cut.places, question.draws())};
      for (Index map = 0; question.draws() > 0 && map < study->slices() * question.measures();
           ++map) {
        const Index slice = map / question.measures();
        maps->push_back({{subject, slice, number},
                         map % question.measures(),
                         {.id = first.id,
                          .voxels = first.voxels,
                          .space = first.space,
                          .tiles = study->place_ranges(subject, number)}});
        null.tests.push_back({.key = {subject, std::ssize(null.tests)},
                              .shape = &maps->back().shape,
                              .is_group = subject == study->group(),
                              .map = map_path(*study, question, slice, maps->back().measure),
                              .draws = question.draws(),
                              .cost = cost});
      }
    }
  }
  null.start = [study, maps, host = null.device](engine::Records& records) {
    return [&records, study, maps, host](const MapTest& test, Range places) {
      return statistic_of(*study, *host, records, (*maps)[test.key.part], places);
    };
  };
  add_region_tests(job, study->settings, std::move(null));
}

}  // namespace gyrus::analysis::decoding
