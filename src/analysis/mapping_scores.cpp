#include "mapping_scores.hpp"

#include <algorithm>

#include "mapping_fits.hpp"
#include "responses.hpp"
#include "subject_mean.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Address;
using engine::Records;
using engine::Stage;
using engine::Unit;
using fit::Measures;

constexpr Index totals_part = -1;

void score(const Study& study, Records& records, const Address& at) {
  const Cohort& cohort = study.cohort_of(at.subject);
  const ScoreRows place(study);
  const Index voxels = at.voxels.size();
  Matrix scores = Matrix::Zero(place.shares.end, voxels);
  RowVector total = RowVector::Zero(voxels);
  Matrix totals = Matrix::Zero(std::ssize(cohort.error_groups), voxels);
  std::vector<Matrix> errors(study.maps(), totals);
  for (Index fold = 0; fold < cohort.folds(); ++fold) {
    const FoldParts parts(study, cohort, fold);
    for (Index model = 0; model < study.maps(); ++model) {
      const Measures rows = parts.rows(model);
      const Matrix measures =
          read_measures(study, records, {at.subject, fold, 0, at.voxels}, model, rows);
      scores.row(model) += measures.row(Measures::explained);
      errors[model](parts.groups, Eigen::all) +=
          measures.middleRows(rows.part_errors.begin, rows.part_errors.size());
      if (model > 0) continue;
      total += measures.row(Measures::total);
      totals(parts.groups, Eigen::all) +=
          measures.middleRows(rows.part_totals.begin, rows.part_totals.size());
      scores.row(place.r) += measures.row(Measures::correlation);
      scores.bottomRows(rows.shares.size()) +=
          measures.middleRows(rows.shares.begin, rows.shares.size());
    }
  }
  const auto put_shares = [&](Index part, const Matrix& sums) {
    if (sums.size() == 0) return;
    const Eigen::ArrayXXd shares = sums.array().rowwise() / total.array();
    records.put(study.tagged("gains"), {.subject = at.subject, .part = part, .voxels = at.voxels},
                Tile(shares.isFinite().select(shares, 0).cast<float>()));
  };
  put_shares(totals_part, totals);
  put_shares(0, -errors[0]);
  for (Index map = 1; map < study.maps(); ++map) {
    scores.row(map) = scores.row(0) - scores.row(map);
    put_shares(map, errors[map] - errors[0]);
  }
  const RowVector r = scores.row(place.r) / static_cast<double>(cohort.folds());
  scores.array().rowwise() /= total.array();
  scores.row(place.r) = r;
  records.put(study.tagged("scores"), at, Tile(scores.cast<float>()));
}

}  // namespace

Stage score_stage(const SharedStudy& study) {
  Stage scoring{.name = study->tagged("score"), .start = [study](Records& records) {
                  return [&, study](const Unit& unit) { score(*study, records, unit.address); };
                }};
  for (Index subject = 0; subject < study->group(); ++subject) {
    const Cohort& cohort = study->cohort_of(subject);
    const auto rows = static_cast<double>(FoldParts(*study, cohort, 0).rows(0).rows());
    for (const Range tile : study->subjects[subject].tiles) {
      const auto voxels = static_cast<double>(tile.size());
      const auto fits = static_cast<double>(cohort.folds() * study->maps());
      scoring.units.push_back(
          {.address = {.subject = subject, .voxels = tile},
           .cost =
               fits * (5e5 * static_cast<double>(cohort.plan.batches.size()) + 500 * rows * voxels),
           .strands = study->strands_after_search(subject, tile)});
      const auto groups = static_cast<double>(cohort.error_groups.size());
      scoring.bytes = std::max(
          scoring.bytes,
          voxels * (12 * rows + 8 * static_cast<double>(study->maps() + 3) * (groups + 2)));
    }
  }
  scoring.records_per_unit = study->maps() + 2;
  return scoring;
}

Eigen::ArrayXf own_or_mean(const Study& study, Index subject,
                           const std::function<Eigen::ArrayXf(Index)>& of_subject) {
  if (subject != study.group()) return of_subject(subject);
  return mean_over_subjects(subject,
                            [&](Index each) { return study.space.spread(each, of_subject(each)); });
}

Tile own_or_mean(const Study& study, Index subject, Index rows, Range tile,
                 const std::function<Tile(Index, Range)>& of_subject) {
  if (subject != study.group()) return of_subject(subject, tile);
  const auto values = [&](Index number) -> Eigen::ArrayXf {
    const Index each = study.alike[number];
    const auto read = [&](Range own) { return of_subject(each, own); };
    return study.space.gather(each, tile, rows, NAN, read).reshaped<Eigen::RowMajor>();
  };
  const Eigen::ArrayXf mean = mean_over_subjects(std::ssize(study.alike), values);
  return Tile::Map(mean.data(), rows, tile.size());
}

Eigen::ArrayXf read_scores(const Study& study, Records& records, Index subject, Index row,
                           Range tile) {
  Eigen::ArrayXf scores(tile.size());
  records.read(study.tagged("scores"), {.subject = subject, .voxels = tile}, scores,
               row * tile.size());
  return scores;
}

Eigen::ArrayXf read_scores(const Study& study, Records& records, Index subject, Index row) {
  return own_or_mean(study, subject, [&](Index each) {
    Eigen::ArrayXf scores(study.subjects[each].voxels);
    for (const Range tile : study.subjects[each].tiles)
      scores.segment(tile.begin, tile.size()) = read_scores(study, records, each, row, tile);
    return scores;
  });
}

Tile read_gains(const Study& study, Records& records, Index subject, Index map, Range tile) {
  Tile sum = Tile::Zero(std::ssize(study.cohort_of(subject).error_groups), tile.size());
  const auto read = [&](Index each, Range own) {
    Tile gains(sum.rows(), own.size());
    records.read(study.tagged("gains"), {.subject = each, .part = map, .voxels = own}, gains);
    return gains;
  };
  if (subject != study.group()) return read(subject, tile);
  for (const Index each : study.alike)
    sum +=
        study.space.gather(each, tile, sum.rows(), 0, [&](Range own) { return read(each, own); });
  return sum;
}

Tile read_totals(const Study& study, Records& records, Index subject, Range tile) {
  return read_gains(study, records, subject, totals_part, tile);
}

Details read_details(const Study& study, Records& records, Index subject, Range tile) {
  const Cohort& cohort = study.cohort_of(subject);
  const ridge::Problem& problem = cohort.problem;
  const config::Output& wanted = study.settings.output;
  const Index candidates = problem.candidates.rows();
  Details details{
      {std::size_t(study.maps()), Tile::Constant(cohort.folds(), tile.size(), NAN)},
      {std::size_t(study.maps()), Details::Integers::Constant(cohort.folds(), tile.size(), -1)},
      Tile(cohort.folds() * candidates, problem.candidates.cols()),
      Tile::Zero(wanted.weights ? std::ssize(cohort.column_labels) : 0, tile.size()),
      Tile::Constant(wanted.predictions ? problem.features.values.rows() : 0, tile.size(), NAN)};
  for (Index fold = 0; fold < cohort.folds(); ++fold) {
    const Address at{subject, fold, 0, tile};
    const auto [alphas, scales, work] = read_fold_record(study, records, at);
    details.work += work;
    details.band_weights.middleRows(fold * candidates, candidates) =
        (problem.candidates * scales.cwiseAbs2().asDiagonal()).cast<float>();

    const std::vector<fit::Settings> settings = read_settings(study, records, subject, fold, tile);
    for (Index model = 0; model < study.maps(); ++model) {
      for (Index voxel = 0; voxel < tile.size(); ++voxel) {
        const Index setting = settings[model][voxel];
        if (setting < 0) continue;
        details.alphas[model](fold, voxel) =
            static_cast<float>(alphas[setting % std::ssize(alphas)]);
        details.candidates[model](fold, voxel) =
            static_cast<std::int32_t>(setting / std::ssize(alphas));
      }
    }

    if (wanted.weights || wanted.predictions) {
      const Measures rows = FoldParts(study, cohort, fold).rows(0);
      const Matrix measures = read_measures(study, records, at, 0, rows);
      for (const Range part : split_by_length(rows.weights, std::ssize(cohort.column_labels))) {
        details.weights +=
            (measures.middleRows(part.begin, part.size()) / static_cast<double>(cohort.folds()))
                .cast<float>();
      }
      if (!wanted.predictions) continue;
      details.predictions(problem.folds[fold].outer.held_out, Eigen::all) =
          (measures.bottomRows(rows.predictions.size()).rowwise() +
           read_offsets(records, subject, tile).matrix().transpose())
              .cast<float>();
    }
  }
  return details;
}

}  // namespace gyrus::analysis::mapping
