#include "rsa_scores.hpp"

#include "gyrus/rsa/predictor.hpp"
#include "gyrus/stats/host_statistic.hpp"
#include "gyrus/stats/p_values.hpp"
#include "rsa_records.hpp"

namespace gyrus::analysis::similarity {

using engine::Records;

std::vector<Method> methods_of(const Study& study) {
  std::vector<Method> methods;
  if (study.options.classical) methods.push_back(Method::classical);
  if (study.has_controls()) methods.push_back(Method::partial);
  if (study.options.encoding) methods.push_back(Method::encoding);
  return methods;
}

std::string name_of(Method method) {
  return std::array{"classical", "partial", "encoding"}.at(static_cast<std::size_t>(method));
}

Scores::Scores(const Study& study, Records& records, Method method, Index subject)
    : regions(study.regions()), all(study.layers() * regions) {
  const Index draws = study.settings.draws;
  Eigen::ArrayXf maxima(draws);
  stats::Tally tally{Eigen::ArrayXf(all.size()), Eigen::ArrayXf(all.size()),
                     Eigen::ArrayXf::Constant(draws, -INFINITY)};
  for (const Batch& batch : study.batches) {
    for (const Range block : study.region_blocks) {
      const engine::Address at = study.address(batch, block);
      std::vector<Score> some(batch.layers.size() * block.size());
      records.read(kind::scores(method), at, some, subject * std::ssize(some));
      for (Index i = 0; i < std::ssize(some); ++i)
        all[(batch.layers.begin + i / block.size()) * regions + block.begin + i % block.size()] =
            some[i];
      if (draws == 0) continue;
      records.read(kind::maxima(method), at, maxima, subject * draws);
      tally.maxima = tally.maxima.max(maxima);
    }
  }
  for (Index i = 0; i < std::ssize(all); ++i) {
    tally.observed[i] = std::isnan(all[i].value) ? NAN : static_cast<float>(all[i].statistic);
    tally.reached[i] = static_cast<float>(all[i].reached);
  }
  const stats::PValues found = stats::p_values(tally);
  p = found.uncorrected;
  p_fwer = found.family_wise;
}

Index Scores::best_layer(const Model& model, Index region) const {
  Index best = -1;
  for (Index layer = model.layers.begin; layer < model.layers.end; ++layer) {
    if (at(layer, region).training > (best < 0 ? -INFINITY : at(best, region).training))
      best = layer;
  }
  return best;
}

double Scores::bytes(const Study& study) {
  return static_cast<double>(100 * study.layers() * study.regions() + 16 * study.settings.draws);
}

Eigen::MatrixXf read_item_terms(const Study& study, Records& records, Method method, Index subject,
                                const Batch& batch) {
  const Index items = std::ssize(study.items.test);
  Eigen::MatrixXf terms(items, batch.layers.size() * study.regions());
  for (const Range block : study.region_blocks) {
    Eigen::MatrixXf some(items, batch.layers.size() * block.size());
    records.read(kind::item_terms(method), study.address(batch, block), some,
                 subject * some.size());
    for (Index layer = 0; layer < batch.layers.size(); ++layer) {
      terms.middleCols(layer * study.regions() + block.begin, block.size()) =
          some.middleCols(layer * block.size(), block.size());
    }
  }
  return terms;
}

DepthTerms::DepthTerms(const Study& study, Records& records, Method method, Index subject)
    : held_out(method == Method::encoding),
      level(Matrix::Zero(held_out ? std::ssize(study.items.test) : study.items.count(),
                         study.regions())),
      trend(level) {
  for (const Batch& batch : study.batches) {
    if (study.models.all[batch.model].layers.size() == 1) continue;
    for (const Range block : study.region_blocks) {
      Eigen::MatrixXf some(level.rows(), 2 * block.size());
      records.read(kind::depth_terms(method), study.address(batch, block), some,
                   subject * some.size());
      for (Index i = 0; i < block.size(); ++i) {
        level.col(block.begin + i) += some.col(2 * i).cast<double>();
        trend.col(block.begin + i) += some.col(2 * i + 1).cast<double>();
      }
    }
  }
}

Tile read_voxel_scores(const Study& study, Records& records, Index subject, Index region,
                       const Batch& batch) {
  Tile scores(batch.layers.size(), study.measured->voxels(subject, region));
  if (scores.size() > 0)
    records.read(kind::voxel_scores, voxel_address(study, batch, subject, region), scores);
  return scores;
}

std::vector<stats::Tally> tally_families(Index families, Index count, const Draws& draws) {
  const auto device = compute::make_cpu_device();
  const Eigen::ArrayXf observed = rsa::allowing_for_rounding(draws({-1, 0}).row(0));
  const Index width = observed.size() / families;
  std::vector<stats::Tally> tallies;
  tallies.reserve(families);
  for (Index family = 0; family < families; ++family) {
    tallies.push_back({observed.segment(family * width, width), Eigen::ArrayXf::Zero(width),
                       Eigen::ArrayXf(count)});
  }
  for (const Range some : split_by_length({0, count}, draws_at_once)) {
    const Tile values = draws(some);
    for (Index family = 0; family < families; ++family) {
      stats::Tally& tally = tallies[family];
      stats::HostStatistic statistic(
          *device, tally.observed, [&](Range part, Eigen::Ref<Tile> out) {
            out = values.block(part.begin - some.begin, family * width, part.size(), width);
          });
      const stats::Tally more = stats::tally_draws(*device, statistic, some, width);
      tally.reached += more.reached;
      tally.maxima.segment(some.begin, some.size()) = more.maxima;
    }
  }
  return tallies;
}

}  // namespace gyrus::analysis::similarity
