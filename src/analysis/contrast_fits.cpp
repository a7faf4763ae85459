#include "contrast_fits.hpp"

#include "responses.hpp"

namespace gyrus::analysis::contrast {
namespace {

using engine::Address;
using engine::Records;

bool keeps_runs(const Study& study) {
  return !study.wanted().regions.empty();
}

/// One subject's operators.
struct Fitter {
  Fitter(const Study& study, compute::Device& host, Records& records, Index subject,
         const stats::RunModels& models)
      : tester(study, host, records, subject, models) {
    const Design& design = study.designs[subject];
    // Each run's share of the contrasts, and then its own estimate of every sum.
    const Index own = keeps_runs(study) ? study.sums.cols() : 0;
    for (Index run = 0; run < std::ssize(models.runs); ++run) {
      Matrix weights = Matrix::Zero(study.sums.rows(), study.contrasts() + own);
      weights.rightCols(own) = study.sums.leftCols(own);
      for (Index contrast = 0; contrast < study.contrasts(); ++contrast) {
        if (const auto& estimate = design.plans[contrast].estimate)
          weights.col(contrast) = estimate->weights.col(run);
      }
      runs.emplace_back(host, models.models[run], weights, study.wanted().whitens);
    }
  }

  std::vector<stats::GlmFit> runs;
  Tester tester;
};

/// The effects, and below them their variances.
void put_estimates(Records& records, const Address& at, const stats::Estimates& estimates,
                   const Array& offsets) {
  Tile both(2 * estimates.effects.rows(), offsets.size());
  both << estimates.effects.leftCols(offsets.size()), estimates.variances.leftCols(offsets.size());
  // A voxel that cannot be analysed has a NaN offset.
  both.rowwise() += (0 * offsets).cast<float>().matrix().transpose();
  records.put("estimates", at, both);
}

void put_fits(const Study& study, Records& records, const Address& at, const Fitter& fitter,
              compute::Block responses, const std::vector<Range>& strips) {
  const Array offsets = read_offsets(records, at.subject, at.voxels);
  const auto zeros = [&](Index rows) {
    return stats::Estimates{Tile::Zero(rows, responses.columns),
                            Tile::Zero(rows, responses.columns)};
  };
  const Index contrasts = study.contrasts();
  const Index own = keeps_runs(study) ? study.sums.cols() : 0;
  stats::Estimates total = zeros(contrasts);
  stats::Estimates alone = zeros(own);
  for (Index run = 0; const Range volumes : study.subjects[at.subject].runs) {
    for (const Range strip : strips) {
      const stats::Estimates found = fitter.runs[run](responses.slice(volumes).strip(strip));
      for (const auto part : {&stats::Estimates::effects, &stats::Estimates::variances}) {
        (total.*part).middleCols(strip.begin, strip.size()) += (found.*part).topRows(contrasts);
        (alone.*part).middleCols(strip.begin, strip.size()) = (found.*part).bottomRows(own);
      }
    }
    if (own > 0) put_estimates(records, {at.subject, run, -1, at.voxels}, alone, offsets);
    ++run;
  }
  put_estimates(records, at, total, offsets);
}

Index blocks_of(const Plan& plan) {
  return plan.estimate ? std::ssize(plan.estimate->blocks) : 0;
}

Estimate read_rows(const Subject& shape, Records& records, Address at, Index row, Index rows) {
  Estimate found{Eigen::ArrayXf(shape.voxels), Eigen::ArrayXf(shape.voxels)};
  for (const Range tile : shape.tiles) {
    at.voxels = tile;
    records.read("estimates", at, found.effect.segment(tile.begin, tile.size()), row * tile.size());
    records.read("estimates", at, found.variance.segment(tile.begin, tile.size()),
                 (rows + row) * tile.size());
  }
  return found;
}

}  // namespace

Tester::Tester(const Study& study, compute::Device& host, Records& records, Index subject,
               const stats::RunModels& models) {
  std::vector<stats::TestedContrast> estimates;
  for (Index contrast = 0; contrast < study.contrasts(); ++contrast) {
    const auto& estimate = study.designs[subject].plans[contrast].estimate;
    if (!estimate || !study.tests(subject, contrast)) continue;
    tested_.push_back(contrast);
    estimates.push_back(*estimate);
  }
  if (tested_.empty()) return;
  terms_.emplace(host, models, estimates, read_probes(records, subject, study.subjects[subject]));
}

std::map<Index, Tile> Tester::operator()(compute::Device& host, compute::Block responses) const {
  std::map<Index, Tile> all;
  if (!terms_) return all;
  for (const Range strip : compute::strips_of(host, responses)) {
    for (Index i = 0; const Tile& terms : (*terms_)(responses.strip(strip))) {
      Tile& whole = all[tested_[i++]];
      whole.resize(terms.rows(), responses.columns);
      whole.middleCols(strip.begin, strip.size()) = terms;
    }
  }
  return all;
}

engine::Stage fit_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "glm"};
  for (Index number = 0; number < std::ssize(study->subjects); ++number) {
    const Subject& subject = study->subjects[number];
    const Design& design = study->designs[number];
    const auto samples = static_cast<double>(subject.samples());
    const auto width = static_cast<double>(design.widest);
    const auto sums = static_cast<double>(study->sums.cols());
    const auto contrasts = static_cast<double>(study->contrasts());
    for (const Range tile : subject.tiles) {
      stage.units.push_back(
          {{.subject = number, .voxels = tile},
           samples * static_cast<double>(tile.size()) * (150 + 8 * width + 10 * sums),
           number + 1,
           samples * (1e3 * width * (width + 50) + 1e5 * contrasts),
           subject.strand_of(tile)});
    }
    Index blocks = 0;
    for (const Plan& plan : design.plans) blocks += 1 + blocks_of(plan);
    const auto voxels =
        static_cast<double>(subject.tiles.front().size() + compute::cpu_grain.voxels);
    const auto runs = static_cast<double>(subject.runs.size());
    stage.bytes = std::max(stage.bytes, tile_bytes(subject) +
                                            4 * voxels * (static_cast<double>(blocks) + 6 * sums) +
                                            8 * samples * (900 + 8 * (width + sums) + 4 * runs));
    stage.records_per_unit =
        std::max(stage.records_per_unit, 1 + study->contrasts() + std::ssize(subject.runs));
  }
  stage.start = [study](Records& records) {
    return [&, study, host = std::shared_ptr(compute::make_cpu_device()),
            latest = engine::Latest<Index, Fitter>()](const engine::Unit& unit) mutable {
      const Address& at = unit.address;
      const Fitter& fitter = latest(at.subject, [&] {
        return Fitter(*study, *host, records, at.subject, study->models(at.subject));
      });
      const auto tile =
          compute::Buffer::of_floats(*host, read_responses(records, at.subject, at.voxels));
      const std::vector<Range> strips = compute::strips_of(*host, tile.block());
      put_fits(*study, records, at, fitter, tile.block(), strips);
      for (const auto& [contrast, terms] : fitter.tester(*host, tile.block()))
        records.put("terms", {at.subject, -1, contrast, at.voxels}, terms);
    };
  };
  return stage;
}

Estimate read_estimate(const Study& study, Records& records, Index subject, Index contrast) {
  if (!study.designs[subject].plans[contrast].estimate) {
    const Eigen::ArrayXf missing = Eigen::ArrayXf::Constant(study.subjects[subject].voxels, NAN);
    return {missing, missing};
  }
  return read_rows(study.subjects[subject], records, {.subject = subject}, contrast,
                   study.contrasts());
}

Estimate read_run_estimate(const Study& study, Records& records, Index subject, Index run,
                           Index sum) {
  return read_rows(study.subjects[subject], records, {subject, run}, sum, study.sums.cols());
}

Null flip_null(const SharedStudy& study, const std::shared_ptr<compute::Device>& device) {
  Null null{.name = "null", .device = device};
  for (Index subject = 0; subject < std::ssize(study->subjects); ++subject) {
    const Subject& shape = study->subjects[subject];
    for (Index contrast = 0; contrast < study->contrasts(); ++contrast) {
      const bool possible = study->tests(subject, contrast);
      const auto blocks =
          static_cast<double>(1 + blocks_of(study->designs[subject].plans[contrast]));
      const auto voxels = static_cast<double>(shape.tiles.front().size() + compute::voxel_multiple);
      null.tests.push_back(
          {.key = {subject, contrast},
           .shape = &shape,
           .map = study->name_of(contrast),
           .draws = possible ? study->flips(subject, contrast).count() : study->settings.draws,
           .possible = possible,
           .cost = {.per_voxel = 60 * blocks,
                    .per_draw = blocks + 15,
                    .bytes = 8 * blocks * voxels},
           .strands = [&shape](Range tile) { return shape.strand_of(tile); },
           .exhaustive = study->flips(subject, contrast).exhaustive()});
    }
  }
  null.start = [study, device](Records& records) -> StatisticSource {
    return [&, study, device](const MapTest& test, Range tile) {
      const auto [subject, contrast] = test.key;
      Tile terms(1 + blocks_of(study->designs[subject].plans[contrast]),
                 round_up(tile.size(), compute::voxel_multiple));
      records.read("terms", {subject, -1, contrast, tile}, terms);
      return std::make_shared<stats::ContrastStatistic>(*device, std::move(terms),
                                                        study->flips(subject, contrast));
    };
  };
  return null;
}

}  // namespace gyrus::analysis::contrast
