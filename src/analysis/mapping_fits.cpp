#include "mapping_fits.hpp"

#include <algorithm>

#include "gyrus/ridge/search.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Address;
using engine::Latest;
using engine::Records;
using engine::Stage;
using engine::Unit;
using engine::Worker;
using fit::Measures;

/// One unit per fold, batch, subject and tile, in that order, so that neighbours share a setup.
template <typename Strands>
void add_units(Stage& stage, const Study& study, ridge::Cost ridge::Batch::*cost,
               const Strands& strands) {
  constexpr double reading = 60;  // per value
  Index setup = 0;
  for (const Cohort& cohort : study.cohorts) {
    for (Index fold = 0; fold < cohort.folds(); ++fold) {
      for (Index part = 0; part < std::ssize(cohort.plan.batches); ++part, ++setup) {
        const ridge::Cost& each = cohort.plan.batches[part].*cost;
        for (const Index number : cohort.subjects) {
          const Subject& subject = study.subjects[number];
          const double per_voxel =
              each.per_voxel + reading * static_cast<double>(subject.samples());
          for (const Range tile : subject.tiles) {
            stage.units.push_back({{number, fold, part, tile},
                                   per_voxel * static_cast<double>(tile.size()),
                                   setup,
                                   each.setup,
                                   strands(number, tile)});
          }
          const double voxels = static_cast<double>(subject.tiles.front().size());
          stage.bytes =
              std::max(stage.bytes, cohort.plan.fold_bytes + each.bytes + tile_bytes(subject) +
                                        voxels * each.bytes_per_voxel);
        }
      }
    }
  }
}

/// The fold that a rank's last unit was of.
class FoldCache {
 public:
  const ridge::Fold& get(const Study& study, const Address& at) {
    const Cohort& cohort = study.cohort_of(at.subject);
    return fold_({&cohort, at.fold},
                 [&] { return ridge::Fold(cohort.problem, cohort.plan, at.fold); });
  }

 private:
  Latest<std::pair<const Cohort*, Index>, ridge::Fold> fold_;
};

using SetupKey = std::tuple<const Cohort*, Index, Index>;

Worker start_search(const Study& study, Records& records) {
  return [&, folds = FoldCache(), searches = Latest<SetupKey, ridge::Search>(),
          tiles = TileCache(*study.device, records, TileCache::Columns::analysed)](
             const Unit& unit) mutable {
    const Address& at = unit.address;
    const Cohort& cohort = study.cohort_of(at.subject);
    ridge::Search& search = searches({&cohort, at.fold, at.part}, [&] {
      return ridge::Search(*study.device, folds.get(study, at), cohort.plan.batches[at.part]);
    });
    const compute::Block responses = tiles.get(at.subject, at.voxels).slice(cohort.samples());
    if (study.settings.search.shared) {
      records.put(study.tagged("losses"), at, search.summed_losses(responses));
    } else {
      const auto fetch = [&] {
        tiles.fetch_after(at.subject, at.voxels, study.subjects[at.subject]);
      };
      records.put(study.tagged("choices"), at, search.best(responses, study.maps(), fetch));
    }
  };
}

/// Models x 1: the best settings by the losses of all of a subject's voxels.
std::vector<ridge::Choice> shared_choices(const Study& study, Records& records, Index subject,
                                          Index fold) {
  const Cohort& cohort = study.cohort_of(subject);
  std::vector<ridge::Choice> best(study.maps());
  for (Index part = 0; part < std::ssize(cohort.plan.batches); ++part) {
    const ridge::Batch& batch = cohort.plan.batches[part];
    Vector sum = Vector::Zero(std::ssize(batch.slots) * cohort.problem.alpha_count());
    Vector losses(sum.size());
    for (const Range tile : study.subjects[subject].tiles) {
      records.read(study.tagged("losses"), {subject, fold, part, tile}, losses);
      sum += losses;
    }
    keep_best(best, batch, sum);
  }
  return best;
}

std::string measures_kind(const Study& study, Index model) {
  return study.tagged("measures " + std::to_string(model));
}

Worker start_fit(const Study& study, Records& records) {
  return [&, solver = std::make_shared<fit::Solver>(study.settings.petsc_options),
          folds = FoldCache(), fits = Latest<SetupKey, fit::FinalFit>()](const Unit& unit) mutable {
    const Address& at = unit.address;
    const Cohort& cohort = study.cohort_of(at.subject);
    fit::FinalFit& fitter = fits({&cohort, at.fold, at.part}, [&] {
      return fit::FinalFit(cohort.problem, folds.get(study, at), cohort.plan.batches[at.part],
                           FoldParts(study, cohort, at.fold).extras);
    });
    const Indices voxels = analysed_voxels(read_offsets(records, at.subject, at.voxels));
    std::vector<fit::Settings> settings =
        read_settings(study, records, at.subject, at.fold, at.voxels);
    for (fit::Settings& chosen : settings) std::erase(chosen, -1);
    std::vector<Eigen::MatrixXf> measures =
        fitter.fit(packed(read_responses(records, at.subject, at.voxels, cohort.samples()), voxels),
                   settings, *solver);
    for (Index model = 0; model < study.maps(); ++model) {
      for (float& voxel : measures[model].row(Measures::voxel))
        voxel = static_cast<float>(voxels[static_cast<Index>(voxel)]);
      records.put(measures_kind(study, model), at, measures[model]);
    }
    records.put(study.tagged("solver work"), at, std::array{solver->take_work()});
    records.put(study.tagged("alphas"), at, folds.get(study, at).alphas());
    records.put(study.tagged("band scales"), at, folds.get(study, at).band_scales());
  };
}

}  // namespace

FoldParts::FoldParts(const Study& study, const Cohort& cohort, Index fold)
    : extras{{}, study.settings.output.weights, study.settings.output.predictions},
      problem_(cohort.problem),
      fold_(fold) {
  const Indices& held_out = cohort.problem.folds[fold].outer.held_out;
  for (Index group = 0; group < std::ssize(cohort.error_groups); ++group) {
    Indices rows;
    for (const Index sample : cohort.error_groups[group]) {
      const auto row = std::ranges::lower_bound(held_out, sample);
      if (row != held_out.end() && *row == sample) rows.push_back(row - held_out.begin());
    }
    if (rows.empty()) continue;
    extras.parts.push_back(rows);
    groups.push_back(group);
  }
}

Measures FoldParts::rows(Index model) const {
  return {extras, model, problem_.candidates.cols(), problem_.features.values.cols(),
          std::ssize(problem_.folds[fold_].outer.held_out)};
}

std::vector<Stage> fit_stages(const SharedStudy& study) {
  const auto after_search = [&](Index subject, Range tile) {
    return study->strands_after_search(subject, tile);
  };
  Stage searching{.name = study->tagged("search"),
                  .start = [study](Records& records) { return start_search(*study, records); }};
  searching.uses_device = true;
  add_units(searching, *study, &ridge::Batch::search,
            [&](Index subject, Range tile) { return study->subjects[subject].strand_of(tile); });
  Stage fitting{.name = study->tagged("fit"),
                .start = [study](Records& records) { return start_fit(*study, records); }};
  add_units(fitting, *study, &ridge::Batch::fit, after_search);

  double measures = 0;
  for (Index subject = 0; subject < study->group(); ++subject) {
    const Index rows = FoldParts(*study, study->cohort_of(subject), 0).rows(0).rows();
    measures = std::max(measures,
                        8 * static_cast<double>(rows * study->subjects[subject].tiles[0].size()));
  }
  fitting.bytes += measures;
  fitting.records_per_unit = study->maps() + 3;
  return {searching, fitting};
}

void keep_best(std::vector<ridge::Choice>& best, const ridge::Batch& batch, const Vector& losses) {
  const Index alphas = losses.size() / std::ssize(batch.slots);
  for (Index row = 0; row < losses.size(); ++row) {
    const ridge::Slot slot = batch.slots[row / alphas];
    best[slot.model] = std::min(
        best[slot.model], {static_cast<float>(losses[row]),
                           static_cast<std::int32_t>(slot.candidate * alphas + row % alphas)});
  }
}

std::vector<fit::Settings> read_settings(const Study& study, Records& records, Index subject,
                                         Index fold, Range tile) {
  const bool shared = study.settings.search.shared;
  std::vector<ridge::Choice> best;
  if (shared) best = shared_choices(study, records, subject, fold);
  for (Index part = 0; !shared && part < std::ssize(study.cohort_of(subject).plan.batches);
       ++part) {
    const auto choices =
        records.get<ridge::Choice>(study.tagged("choices"), {subject, fold, part, tile});
    best.resize(choices.size());
    for (std::size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], choices[i]);
  }
  const Index width = std::ssize(best) / study.maps();
  const Indices voxels = analysed_voxels(read_offsets(records, subject, tile));
  std::vector<fit::Settings> settings(study.maps(), fit::Settings(tile.size(), -1));
  for (Index model = 0; model < study.maps(); ++model) {
    for (Index i = 0; i < std::ssize(voxels); ++i)
      settings[model][voxels[i]] = best[model * width + (shared ? 0 : i)].setting;
  }
  return settings;
}

Matrix read_measures(const Study& study, Records& records, Address at, Index model,
                     const Measures& rows) {
  const Cohort& cohort = study.cohort_of(at.subject);
  Matrix all = Matrix::Constant(rows.rows(), at.voxels.size(), NAN);
  for (at.part = 0; at.part < std::ssize(cohort.plan.batches); ++at.part) {
    Eigen::MatrixXf some(rows.rows(),
                         records.count<float>(measures_kind(study, model), at) / rows.rows());
    records.read(measures_kind(study, model), at, some);
    for (const auto& column : some.colwise()) {
      all.col(static_cast<Index>(column[Measures::voxel])) = column.cast<double>();
    }
  }
  return all;
}

FoldRecord read_fold_record(const Study& study, Records& records, Address at) {
  const Cohort& cohort = study.cohort_of(at.subject);
  FoldRecord record{records.get<double>(study.tagged("alphas"), at),
                    Vector(cohort.problem.candidates.cols())};
  records.read(study.tagged("band scales"), at, record.band_scales);
  for (at.part = 0; at.part < std::ssize(cohort.plan.batches); ++at.part) {
    record.work += records.get<fit::SolverWork>(study.tagged("solver work"), at).front();
  }
  return record;
}

}  // namespace gyrus::analysis::mapping
