#include "isc_study.hpp"

#include <fmt/ranges.h>

#include "gyrus/core/error.hpp"
#include "gyrus/stats/contrast.hpp"
#include "responses.hpp"
#include "sampling.hpp"
#include "subject_mean.hpp"

namespace gyrus::analysis::isc {
namespace {

using engine::Address;
using engine::Records;

/// Fewer subjects have under 512 patterns of signs.
constexpr Index fewest_flipped_subjects = 10;
/// Their pairs are the terms of the group's test. Those within a team, 3% at most, are left out.
constexpr Index most_teams = 32;

Indices run_lengths(const Subject& subject) {
  Indices lengths;
  for (const Range run : subject.runs) lengths.push_back(run.size());
  return lengths;
}

void check_subjects(const config::Settings& settings, const std::vector<Subject>& subjects) {
  if (subjects.size() < 2) {
    refuse("{}: inter-subject correlation needs two or more data.subjects", settings.file.string());
  }
  const Subject& first = subjects.front();
  for (const Subject& subject : subjects) {
    const std::string file = subject.files.front().source.file;
    if (subject.space != first.space || subject.voxels != first.voxels) {
      refuse(
          "{}: inter-subject correlation needs the same voxels as subject {} has; give all "
          "subjects one data.mask in one space",
          file, first.id);
    }
    if (subject.runs != first.runs) {
      refuse(
          "{}: inter-subject correlation needs the same runs, but subject {} has {} samples and "
          "subject {} has {}",
          file, subject.id, fmt::join(run_lengths(subject), " + "), first.id,
          fmt::join(run_lengths(first), " + "));
    }
  }
}

stats::TermPlan plan_of(const config::Settings& settings, const std::vector<Subject>& subjects) {
  check_subjects(settings, subjects);
  const config::Data& data = settings.data;
  const Subject& first = subjects.front();
  if (!data.samples) return stats::TermPlan(first.runs);
  const std::vector<std::string> items = read_items(data, first);
  for (const Subject& subject : subjects) {
    if (read_items(data, subject) == items) continue;
    refuse("{}: inter-subject correlation needs the items in the same order as subject {} has",
           data.samples->for_subject(subject.id).string(), first.id);
  }
  if (data.tr) return stats::TermPlan(first.runs);
  const stats::Blocks stimuli = stats::trial_blocks(number_distinct(items));
  return stats::TermPlan(first.runs, &stimuli);
}

Address terms_address(Index subject, Terms kind, Range tile) {
  return {.subject = subject, .part = static_cast<Index>(kind), .voxels = tile};
}

void correlate(const Study& study, Records& records, Range tile) {
  const auto put_terms = [&](Index subject, Terms kind, const Tile& terms) {
    if (terms.rows() == 0) return;
    records.put("isc terms", terms_address(subject, kind, tile), Tile(terms.leftCols(tile.size())));
  };
  stats::LeaveOneOut all(study.plan, study.needs, study.group(),
                         round_up(tile.size(), compute::voxel_multiple),
                         [&](Index subject, Range samples) {
                           return read_responses(records, subject, tile, samples);
                         });
  stats::Agreement sum;
  for (Index subject = 0; subject < study.group(); ++subject) {
    const stats::Agreement own = all.of(subject, study.subjects[subject].censored());
    const Address at{.subject = subject, .voxels = tile};
    records.put("isc r", at, own.r.head(tile.size()));
    if (study.needs.ceilings) records.put(ceiling_kind, at, own.ceiling.head(tile.size()));
    if (study.wanted().subject_tests) {
      put_terms(subject, Terms::by_time, own.by_time);
      put_terms(subject, Terms::by_frequency, own.by_frequency);
    }
    if (study.flips_subjects()) continue;
    sum.by_time = subject == 0 ? own.by_time : sum.by_time + own.by_time;
    sum.by_frequency = subject == 0 ? own.by_frequency : sum.by_frequency + own.by_frequency;
  }
  put_terms(study.group(), Terms::by_time, sum.by_time);
  put_terms(study.group(), Terms::by_frequency, sum.by_frequency);
  put_terms(study.group(), Terms::by_pair, all.pairs());
}

}  // namespace

Study::Study(config::Settings checked, std::shared_ptr<compute::Device> on,
             std::vector<Subject> opened)
    : settings(std::move(checked)),
      device(std::move(on)),
      subjects(std::move(opened)),
      plan(plan_of(settings, subjects)),
      needs{.terms = wanted().maps && wanted().draws > 0,
            .ceilings = wanted().ceiling == config::CeilingSource::isc} {
  if (needs.terms && group() >= fewest_flipped_subjects)
    needs.teams = std::min(group(), most_teams);
  if (!needs.terms || can_flip_terms() || flips_subjects()) return;
  refuse(
      "{}: a test of inter-subject correlation needs {} independent stretches or stimuli, and "
      "there are {}. With {}.draws = 0, gyrus maps r without p",
      settings.file.string(), stats::least_effective_blocks, plan.terms(),
      settings.analysis == "isc" ? "null" : "isc");
}

bool Study::can_flip_terms() const {
  return static_cast<double>(plan.terms()) >= stats::least_effective_blocks;
}

engine::Stage correlation_stage(const SharedStudy& study) {
  const Subject& shape = study->subjects.front();
  engine::Stage stage{
      .name = correlating,
      .bytes = stats::LeaveOneOut::bytes(
          shape.samples(), shape.tiles.front().size() + compute::voxel_multiple, study->needs),
      .start =
          [study](Records& records) {
            return [&records, study](const engine::Unit& unit) {
              correlate(*study, records, unit.address.voxels);
            };
          },
      .records_per_unit = 4 * (study->group() + 1)};
  const Index per_value = study->needs.terms ? 170 + stats::TermPlan::longest_segment : 100;
  for (const Range tile : shape.tiles) {
    const Index values = study->group() * shape.samples() * tile.size();
    stage.units.push_back({.address = {.voxels = tile},
                           .cost = static_cast<double>(per_value * values),
                           .strands = shape.strand_of(tile)});
  }
  return stage;
}

Eigen::ArrayXf read_r(const Study& study, Records& records, Index subject) {
  const Subject& shape = study.shape_of(subject);
  if (subject == study.group()) {
    return mean_over_subjects(subject, [&](Index each) { return read_r(study, records, each); });
  }
  Eigen::ArrayXf r(shape.voxels);
  for (const Range tile : shape.tiles)
    records.read("isc r", {.subject = subject, .voxels = tile}, r.segment(tile.begin, tile.size()));
  return r;
}

Tile read_terms(Records& records, Index subject, Terms kind, Range tile) {
  const Address at = terms_address(subject, kind, tile);
  Tile terms(records.count<float>("isc terms", at) / tile.size(), tile.size());
  records.read("isc terms", at, terms);
  return terms;
}

}  // namespace gyrus::analysis::isc
