#include "ceilings.hpp"

#include <algorithm>

#include "gyrus/core/error.hpp"
#include "gyrus/stats/repeats.hpp"
#include "isc_study.hpp"
#include "map_writer.hpp"
#include "mapping_scores.hpp"
#include "publications.hpp"
#include "responses.hpp"
#include "sampling.hpp"

namespace gyrus::analysis {
namespace {

using engine::Records;
using engine::Unit;
using mapping::Study;

constexpr const char* share_name = "r2_of_ceiling";
/// Fewer leave the variance of the noise uncertain by over 45%.
constexpr Index fewest_repeats = 10;

/// Per sample, a number that its repeats share.
Indices stimuli_of(const config::Settings& settings, const Subject& subject) {
  if (settings.isc->same_runs.empty()) return number_distinct(read_items(settings.data, subject));
  Indices stimuli = indices_in({0, subject.samples()});
  for (const Indices& same : settings.isc->same_runs) {
    if (const Index last = std::ranges::max(same); last >= std::ssize(subject.runs)) {
      refuse("{}: ceiling.same_runs names run {}, but subject {} has only {}",
             settings.file.string(), last + 1, subject.id, subject.runs.size());
    }
    const Range first = subject.runs[same.front()];
    for (const Index run : same) {
      if (subject.runs[run].size() != first.size()) {
        refuse(
            "{}: ceiling.same_runs joins runs {} and {}, but subject {} has {} and {} samples in "
            "them",
            settings.file.string(), same.front() + 1, run + 1, subject.id, first.size(),
            subject.runs[run].size());
      }
      std::ranges::copy(indices_in(first), stimuli.begin() + subject.runs[run].begin);
    }
  }
  return stimuli;
}

/// Per stimulus, its samples that hold data.
std::vector<Indices> repeats_of(const config::Settings& settings, const Subject& subject) {
  const Indices stimuli = stimuli_of(settings, subject);
  const Indices kept = subject.kept();
  std::vector<Indices> repeats(stimuli.size());
  for (const Index sample : kept) repeats[stimuli[sample]].push_back(sample);
  std::erase(repeats, Indices());
  if (const Index count = std::ssize(kept) - std::ssize(repeats); count < fewest_repeats) {
    refuse("{}: a ceiling needs {} samples that repeat an earlier one, and subject {} has {}",
           settings.file.string(), fewest_repeats, subject.id, count);
  }
  return repeats;
}

engine::Stage repeats_stage(const mapping::SharedStudy& study) {
  engine::Stage stage{.name = "ceiling"};
  const auto repeats = std::make_shared<std::vector<std::vector<Indices>>>();
  for (Index number = 0; number < study->group(); ++number) {
    const Subject& subject = study->subjects[number];
    repeats->push_back(repeats_of(study->settings, subject));
    stage.bytes = std::max(stage.bytes, 2 * tile_bytes(subject));
    for (const Range tile : subject.tiles) {
      stage.units.push_back({.address = {.subject = number, .voxels = tile},
                             .cost = 150 * static_cast<double>(subject.samples() * tile.size()),
                             .strands = subject.strand_of(tile)});
    }
  }
  stage.start = [repeats](Records& records) {
    return [&records, repeats](const Unit& unit) {
      const engine::Address& at = unit.address;
      const Eigen::ArrayXf ceiling = stats::repeatable_variance(
          read_responses(records, at.subject, at.voxels), (*repeats)[at.subject]);
      records.put(isc::ceiling_kind, at, ceiling.head(at.voxels.size()));
    };
  };
  return stage;
}

/// One map's r2 and the ceiling, where a subject has both. The group's are their means.
struct Scores {
  Scores(const Study& study, Records& records, Index subject, Index map) {
    const auto own_ceiling = [&](Index each) -> Eigen::ArrayXf {
      Eigen::ArrayXf values(study.subjects[each].voxels);
      for (const Range tile : study.subjects[each].tiles) {
        records.read(isc::ceiling_kind, {.subject = each, .voxels = tile},
                     values.segment(tile.begin, tile.size()));
      }
      return read_scores(study, records, each, map).isNaN().select(NAN, values);
    };
    ceiling = own_or_mean(study, subject, own_ceiling);
    r2 = read_scores(study, records, subject, map);
    r2 = (ceiling.cast<double>() >= study.settings.isc->least_ceiling).select(r2, NAN);
  }

  Eigen::ArrayXf ceiling;
  Eigen::ArrayXf r2;  ///< NaN where the ceiling is too low to divide by
};

MapPlace place_of(const Study& study, Index subject, const std::string& map) {
  return {study.shape_of(subject), subject == study.group(), map};
}

void write_map(const Study& study, Records& records, const engine::Output& output,
               const engine::Address& at) {
  const Scores scores(study, records, at.subject, at.part);
  if (at.part == 0) place_of(study, at.subject, "ceiling").write(output, "r2", scores.ceiling);
  place_of(study, at.subject, study.outline.maps[at.part])
      .write(output, share_name, scores.r2 / scores.ceiling);
  // A mean of the shares would be ruled by the lowest ceilings.
  const double share =
      mean_of_numbers(scores.r2) / mean_of_numbers(scores.r2.isNaN().select(NAN, scores.ceiling));
  records.put("ceiling figures", at, std::array{mean_of_numbers(scores.ceiling), share});
}

engine::Summary summarise(const Study& study, Records& records) {
  engine::Summary summary;
  for (const Index subject : study.mapped_subjects()) {
    const std::string id = study.id_of(subject);
    for (Index map = 0; map < study.maps(); ++map) {
      const auto figures =
          records.get<double>("ceiling figures", {.subject = subject, .part = map});
      if (map == 0) summary.figures.push_back({id, "ceiling", "mean_r2", figures[0]});
      summary.figures.push_back({id, study.outline.maps[map], share_name, figures[1]});
    }
  }
  return summary;
}

}  // namespace

void add_ceilings(engine::Job& job, const mapping::SharedStudy& study) {
  if (study->settings.isc->ceiling == config::CeilingSource::repeats)
    job.stages.push_back(repeats_stage(study));
  engine::Publication result;
  for (const Index subject : study->mapped_subjects()) {
    const MapCost each(study->shape_of(subject));
    result.bytes = std::max(result.bytes, each.bytes);
    place_of(*study, subject, "ceiling").declare(result.layout, "r2");
    for (Index map = 0; map < study->maps(); ++map) {
      place_of(*study, subject, study->outline.maps[map]).declare(result.layout, share_name);
      result.units.push_back({{.subject = subject, .part = map}, (map == 0 ? 2 : 1) * each.cost});
    }
  }
  result.start = [study](Records& records, const engine::Output& output) {
    return [&, study](const Unit& unit) { write_map(*study, records, output, unit.address); };
  };
  result.summarise = [study](Records& records) { return summarise(*study, records); };
  append(job.publication, std::move(result));
}

}  // namespace gyrus::analysis
