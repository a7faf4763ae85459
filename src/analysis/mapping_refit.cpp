#include "mapping_refit.hpp"

#include "gyrus/ridge/search.hpp"
#include "mapping_fits.hpp"
#include "mapping_scores.hpp"
#include "mapping_variants.hpp"
#include "responses.hpp"

namespace gyrus::analysis::mapping {
namespace {

using engine::Address;
using engine::Latest;
using engine::Records;

/// The problem of a draw, and the runs of the cohort's subjects that one unit fits.
struct Refit {
  Refit(const Study& study, const Cohort& cohort) : problem(cohort.problem) {
    problem.models.resize(1);
    plan = ridge::make_plan(problem, study.voxels_of(cohort), study.device->grain().form_width);
    for (const ridge::Batch& batch : plan.batches) {
      for (const ridge::Cost& each : {batch.search, batch.fit}) {
        cost.setup += static_cast<double>(cohort.folds()) * each.setup;
        cost.per_voxel += static_cast<double>(cohort.folds()) *
                          (each.per_voxel + 60 * static_cast<double>(cohort.samples().size()));
        cost.bytes = std::max(cost.bytes, each.bytes);
        cost.bytes_per_voxel = std::max(cost.bytes_per_voxel, each.bytes_per_voxel);
      }
    }
    // Subjects share a draw's factorisations until those are a twentieth of the work.
    double work = INFINITY;
    for (const Index subject : cohort.subjects) {
      if (work > 20 * cost.setup) {
        teams.emplace_back();
        work = 0;
      }
      teams.back().push_back(subject);
      work += cost.per_voxel * static_cast<double>(study.subjects[subject].voxels);
    }
  }

  ridge::Problem problem;
  ridge::Plan plan;
  ridge::Cost cost;
  std::vector<Indices> teams;
};

/// One subject's share of a draw, as it goes through the folds.
struct Progress {
  Index subject;
  std::vector<ridge::Choice> best;  ///< of this fold: one for all, or packed within each tile
  Array explained, total;
};

class RefitWorker {
 public:
  RefitWorker(const Study& study, Records& records)
      : study_(study),
        records_(records),
        tiles_(*study.device, records, TileCache::Columns::analysed),
        solver_(std::make_shared<fit::Solver>(study.settings.petsc_options)) {}

  void operator()(const engine::Unit& unit) {
    const Address& at = unit.address;
    const Cohort& cohort = study_.cohort_of(at.subject);
    Refit& refit = refit_(&cohort, [&] { return Refit(study_, cohort); });
    const Redrawing& redrawing = redrawing_({&cohort, at.part}, [&] {
      return Redrawing(study_, cohort, features_of(study_, cohort, at.part),
                       study_.map_of(at.part));
    });
    refit.problem.features = at.draws == undrawn
                                 ? redrawing.features
                                 : redrawing.remainder.flipped(cohort.flips.signs(at.draws));

    std::vector<Progress> team;
    for (const Index subject : *std::ranges::find(refit.teams, at.subject, first_of)) {
      const Array zeros = Array::Zero(study_.subjects[subject].voxels);
      team.push_back({subject, {}, zeros, zeros});
    }
    for (Index number = 0; number < cohort.folds(); ++number) {
      const ridge::Fold fold(refit.problem, refit.plan, number);
      for (Progress& each : team)
        each.best.assign(study_.settings.search.shared ? 1 : each.total.size(), {});
      for (const ridge::Batch& batch : refit.plan.batches) {
        ridge::Search search(*study_.device, fold, batch);
        for (Progress& each : team) choose(search, batch, each);
      }
      for (const ridge::Batch& batch : refit.plan.batches) {
        fit::FinalFit fitter(refit.problem, fold, batch, {.shares = false});
        for (Progress& each : team) score(fitter, each);
      }
    }
    for (const Progress& each : team) {
      records_.put(study_.tagged("refit"), {each.subject, -1, at.part, {}, at.draws},
                   Eigen::ArrayXf((each.explained / each.total).cast<float>()));
    }
  }

 private:
  static Index first_of(const Indices& team) { return team.front(); }

  void choose(ridge::Search& search, const ridge::Batch& batch, Progress& of) {
    const Range samples = study_.cohort_of(of.subject).samples();
    Vector losses;
    for (const Range tile : study_.subjects[of.subject].tiles) {
      const compute::Block responses = tiles_.get(of.subject, tile).slice(samples);
      if (study_.settings.search.shared) {
        const Vector more = search.summed_losses(responses);
        losses = tile.begin == 0 ? more : losses + more;
        continue;
      }
      const std::vector<ridge::Choice> found = search.best(responses, 1);
      for (Index i = 0; i < std::min(tile.size(), responses.columns); ++i)
        of.best[tile.begin + i] = std::min(of.best[tile.begin + i], found[i]);
    }
    keep_best(of.best, batch, losses);
  }

  void score(fit::FinalFit& fitter, Progress& of) {
    const Range samples = study_.cohort_of(of.subject).samples();
    for (const Range tile : study_.subjects[of.subject].tiles) {
      const Indices voxels = analysed_voxels(read_offsets(records_, of.subject, tile));
      fit::Settings chosen(voxels.size());
      for (Index i = 0; i < std::ssize(chosen); ++i)
        chosen[i] = of.best[study_.settings.search.shared ? 0 : tile.begin + i].setting;
      const Tile responses = packed(read_responses(records_, of.subject, tile, samples), voxels);
      const Eigen::MatrixXf measures = fitter.fit(responses, {chosen}, *solver_)[0];
      for (const auto& column : measures.colwise()) {
        const Index voxel = tile.begin + voxels[static_cast<Index>(column[fit::Measures::voxel])];
        of.explained[voxel] += column[fit::Measures::explained];
        of.total[voxel] += column[fit::Measures::total];
      }
    }
  }

  const Study& study_;
  Records& records_;
  TileCache tiles_;
  std::shared_ptr<fit::Solver> solver_;
  Latest<const Cohort*, Refit> refit_;
  Latest<std::pair<const Cohort*, Index>, Redrawing> redrawing_;
};

Tile read_own_refits(const Study& study, Records& records, Index subject, Index variant,
                     Range draws, Range tile) {
  const Eigen::RowVectorXf full = read_scores(study, records, subject, 0, tile).transpose();
  const Eigen::RowVectorXf mapped =
      read_scores(study, records, subject, study.map_of(variant), tile).transpose();
  if (draws == undrawn && !study.calibrates()) return mapped;
  Tile r2(draws.size(), tile.size());
  for (Index row = 0; row < draws.size(); ++row) {
    records.read(study.tagged("refit"),
                 {subject, -1, variant, {}, Range{row, row + 1}.shifted(draws.begin)}, r2.row(row),
                 tile.begin);
  }
  // A draw that gives the tested columns no weight ties with such a fit, whatever the rounding.
  const float slack = draws == undrawn ? 0 : 1e-6F;
  return (r2.rowwise() - full).rowwise() + (mapped + slack * full.cwiseAbs());
}

}  // namespace

engine::Stage refit_stage(const SharedStudy& study) {
  engine::Stage stage{.name = study->tagged("refit"),
                      .start = [study](Records& records) { return RefitWorker(*study, records); },
                      .uses_device = true};
  stage.kept = true;
  Index setup = 0;
  for (const Cohort& cohort : study->cohorts) {
    const Refit refit(*study, cohort);
    for (const Index variant : indices_in(study->variants())) {
      if (!cohort.tests[study->map_of(variant)].possible()) continue;
      ++setup;
      for (const Indices& team : refit.teams) {
        double voxels = 0;
        double of_tile = 0;
        for (const Index number : team) {
          const Subject& subject = study->subjects[number];
          voxels += static_cast<double>(subject.voxels);
          of_tile = std::max(
              of_tile, 2 * tile_bytes(subject) + refit.cost.bytes_per_voxel *
                                                     static_cast<double>(subject.tiles[0].size()));
        }
        for (Index draw = study->calibrates() ? -1 : 0; draw < cohort.flips.count(); ++draw) {
          stage.units.push_back({{team.front(), -1, variant, {}, {draw, draw + 1}},
                                 refit.cost.setup + refit.cost.per_voxel * voxels,
                                 setup,
                                 1e7});
        }
        stage.records_per_unit = std::max(stage.records_per_unit, std::ssize(team) + 1);
        stage.bytes = std::max(stage.bytes, refit.plan.fold_bytes + refit.cost.bytes + of_tile +
                                                10 * cohort.feature_bytes() + 32 * voxels);
      }
    }
  }
  return stage;
}

Tile read_refits(const Study& study, Records& records, Index subject, Index variant, Range draws,
                 Range tile) {
  return own_or_mean(study, subject, draws.size(), tile, [&](Index each, Range voxels) {
    return read_own_refits(study, records, each, variant, draws, voxels);
  });
}

}  // namespace gyrus::analysis::mapping
