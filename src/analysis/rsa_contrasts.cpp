#include "rsa_contrasts.hpp"

#include "gyrus/core/shuffles.hpp"
#include "gyrus/stats/p_values.hpp"
#include "gyrus/stats/sign_flips.hpp"

namespace gyrus::analysis::similarity {
namespace {

using Values = Eigen::ArrayXXd;

stats::PValues p_values_of(Index count, const Draws& draws) {
  return stats::p_values(tally_families(1, count, draws).front());
}

/// Whether each column's sum is further from zero than with random signs. NaN counts as 0.
stats::PValues flip_test(const config::Settings& settings, const Values& terms,
                         bool one_sided = false) {
  Matrix scaled = terms.isNaN().select(0, terms);
  for (auto column : scaled.colwise()) column.normalize();
  const stats::SignFlips flips(settings.seed, terms.rows(), settings.draws);
  return p_values_of(flips.count(), [&](Range draws) -> Tile {
    const Matrix signs =
        draws.begin < 0 ? Matrix::Ones(1, terms.rows()) : Matrix(flips.signs(draws).cast<double>());
    const Tile sums = (signs * scaled).cast<float>();
    // An exhaustive list leaves out the mirror image of each draw.
    return one_sided && !flips.exhaustive() ? sums : sums.cwiseAbs();
  });
}

/// Whether Welch's t between the first rows and the others is larger than after shuffling the rows.
stats::PValues shuffle_test(const config::Settings& settings, const Values& scores,
                            Index first_count) {
  Indices labels(scores.rows(), 0);
  std::fill_n(labels.begin(), first_count, 1);
  Shuffles shuffles(settings.seed, labels, Indices(labels.size(), 0), settings.draws);
  shuffles.enumerate_if_few();
  const Matrix present = scores.isFinite().cast<double>();
  const Matrix values = scores.isFinite().select(scores, 0);
  const auto mean_and_variance = [&](const Matrix& members) {
    const Values count = members * present;
    const Values mean = (members * values).array() / count;
    const Values spread = (members * values.cwiseAbs2()).array() / count - mean.square();
    return std::pair(mean, Values(spread.max(1e-12) / (count - 1)));
  };
  return p_values_of(shuffles.count(), [&](Range draws) -> Tile {
    const bool is_observed = draws.begin < 0;
    const std::vector<Indices> drawn = shuffles.labellings(is_observed ? Range{} : draws);
    const Matrix first =
        Matrix::NullaryExpr(draws.size(), scores.rows(), [&](Index draw, Index model) {
          return static_cast<double>(drawn[is_observed ? 0 : 1 + draw][model]);
        });
    const auto [first_mean, first_variance] = mean_and_variance(first);
    const auto [second_mean, second_variance] = mean_and_variance(1 - first.array());
    return ((first_mean - second_mean).abs() / (first_variance + second_variance).sqrt())
        .cast<float>();
  });
}

/// The count and the mean of the values that are not NaN.
std::pair<Index, double> summarise(const Array& values) {
  const Index count = values.isFinite().count();
  return {count, values.isFinite().select(values, 0).sum() / static_cast<double>(count)};
}

Contrast contrast_of(Index first, Index second, const Array& of_first, const Array& of_second) {
  Contrast contrast{first, second};
  std::tie(contrast.first_count, contrast.first_mean) = summarise(of_first);
  std::tie(contrast.second_count, contrast.second_mean) = summarise(of_second);
  return contrast;
}

/// The items must also point the way that the models do, and are tested `one_sided` where they had
/// no say in that way. `families` of this size are tested.
void set_p_values(std::span<Contrast> contrasts, const stats::PValues& over_models,
                  const config::Settings& settings, Values item_terms, bool one_sided,
                  Index families = 1) {
  for (Index i = 0; i < item_terms.cols(); ++i)
    item_terms.col(i) *= contrasts[i].second_mean > contrasts[i].first_mean ? 1 : -1;
  const stats::PValues over_items = flip_test(settings, item_terms, one_sided);
  const stats::PValues both = stats::both_hold(over_models, over_items);
  for (Index i = 0; i < std::ssize(contrasts); ++i) {
    Contrast& contrast = contrasts[i];
    const double difference = contrast.second_mean - contrast.first_mean;
    if (std::isnan(difference) || std::isnan(both.uncorrected[i])) continue;
    const bool agree = difference != 0 && item_terms.col(i).sum() > 0;
    contrast.p_items = agree ? over_items.uncorrected[i] : 1;
    contrast.p = agree ? both.uncorrected[i] : 1;
    contrast.p_fwer =
        agree ? std::min(1.0, static_cast<double>(families) * both.family_wise[i]) : 1;
  }
}

/// The items' parts in the depth at which a region's scores balance. As a quotient, it is the same
/// for a noisier copy of the region. NaN if the scores are not above zero on average.
Array balance_terms(const DepthTerms& terms, Index region) {
  const Array trend = terms.trend.col(region);
  const Array level = terms.level.col(region);
  const double balance = level.sum() > 0 ? trend.sum() / level.sum() : NAN;
  return balance / static_cast<double>(level.size()) + (trend - balance * level) / level.sum();
}

}  // namespace

BestLayers::BestLayers(const Study& study, engine::Records& records, Method method, Index subject)
    : depth(Matrix::Constant(std::ssize(study.models.all), study.regions(), NAN)),
      score(depth),
      terms(study.regions(), Eigen::MatrixXf::Zero(std::ssize(study.items.test), depth.rows())),
      by_depth(study, records, method, subject) {
  const Scores scores(study, records, method, subject);
  const std::vector<Layer>& layers = study.models.layers;
  for (const Batch& batch : study.batches) {
    const Model& model = study.models.all[batch.model];

    const Eigen::MatrixXf own = read_item_terms(study, records, method, subject, batch);
    for (Index region = 0; region < study.regions(); ++region) {
      const Index best = scores.best_layer(model, region);
      if (!batch.layers.contains(best)) continue;
      if (model.layers.size() > 1) depth(batch.model, region) = layers[best].depth;
      score(batch.model, region) = scores.at(best, region).test;
      terms[region].col(batch.model) =
          own.col((best - batch.layers.begin) * study.regions() + region);
    }
  }
}

std::vector<Contrast> contrast_depths(const config::Settings& settings, const BestLayers& best) {
  const Index regions = best.depth.cols();
  Indices deep = indices_in({0, best.depth.rows()});
  std::erase_if(deep, [&](Index model) { return best.depth.row(model).array().isNaN().all(); });
  const Values depths = best.depth(deep, Eigen::all);
  std::vector<Contrast> contrasts;
  Values by_model(depths.rows(), rsa::pair_count(regions));
  Values by_item(best.by_depth.level.rows(), by_model.cols());
  for (Index first = 0; first < regions; ++first) {
    for (Index second = first + 1; second < regions; ++second) {
      by_model.col(std::ssize(contrasts)) = depths.col(second) - depths.col(first);
      by_item.col(std::ssize(contrasts)) =
          balance_terms(best.by_depth, second) - balance_terms(best.by_depth, first);
      contrasts.push_back(contrast_of(first, second, depths.col(first), depths.col(second)));
    }
  }
  if (settings.draws > 0 && by_model.size() > 0)
    set_p_values(contrasts, flip_test(settings, by_model), settings, by_item,
                 best.by_depth.held_out);
  return contrasts;
}

std::vector<Contrast> contrast_groups(const config::Settings& settings, const BestLayers& best,
                                      const std::vector<Indices>& groups) {
  const Index regions = best.score.cols();
  std::vector<Contrast> contrasts;
  for (Index first = 0; first < std::ssize(groups); ++first) {
    for (Index second = first + 1; second < std::ssize(groups); ++second) {
      Values by_item(best.terms.front().rows(), regions);
      for (Index region = 0; region < regions; ++region) {
        Contrast& contrast = contrasts.emplace_back(contrast_of(
            first, second, best.score(groups[first], region), best.score(groups[second], region)));
        contrast.region = region;
        const auto mean_terms = [&](Index group, Index count) -> Array {
          return best.terms[region](Eigen::all, groups[group]).cast<double>().rowwise().sum() /
                 static_cast<double>(count);
        };
        by_item.col(region) =
            mean_terms(second, contrast.second_count) - mean_terms(first, contrast.first_count);
      }
      if (settings.draws == 0) continue;
      Indices both = groups[first];
      both.insert(both.end(), groups[second].begin(), groups[second].end());
      set_p_values(std::span(contrasts).last(regions),
                   shuffle_test(settings, best.score(both, Eigen::all), std::ssize(groups[first])),
                   settings, by_item, false, rsa::pair_count(std::ssize(groups)));
    }
  }
  return contrasts;
}

}  // namespace gyrus::analysis::similarity
