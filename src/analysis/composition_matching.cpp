#include <algorithm>

#include "composition_parts.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/semantics/matching.hpp"

namespace gyrus::analysis::composition {
namespace {

using engine::Address;
using engine::Records;
using semantics::Pair;

/// As in Mitchell et al. (2008).
constexpr Index usual_voxels = 500;
constexpr Index most_phrases = 300;
constexpr Index draws_per_unit = 1024;

/// Those with no weight to fit, which would need a search inside each of the pairs.
std::vector<const Model*> matched_models(const Cohort& cohort) {
  std::vector<const Model*> models;
  for (const Model& model : cohort.models) {
    if (model.grid.empty()) models.push_back(&model);
  }
  return models;
}

/// The penalty never sees the responses: it is the features' mean square length, as if they
/// explained half the variance, or the nearest of the given ones.
Matrix residual_maker(const config::Settings& settings, const Model& model) {
  const Matrix& values = model.features.values;
  const Matrix features =
      design::centred_by_rows(values, indices_in({0, values.rows()}), settings.standardize);
  double penalty = features.squaredNorm() / static_cast<double>(features.rows());
  if (!settings.search.alphas.empty()) {
    penalty = std::ranges::min(settings.search.alphas, {},
                               [&](double alpha) { return std::abs(std::log(alpha / penalty)); });
  }
  return semantics::residual_maker(features, penalty);
}

Index pair_count(const PhraseSet& set) {
  return set.fitted * (set.fitted - 1) / 2;
}

/// Pairs that share their voxels share all the work, and so stay in one unit.
std::vector<Range> pair_ranges(const Study& study, Index subject) {
  const Index pairs = pair_count(study.cohort_of(subject).set);
  const Index parts =
      study.stable_voxels(subject, usual_voxels) == 0 ? 1 : std::clamp<Index>(pairs / 200, 1, 16);
  return split_evenly({0, pairs}, parts);
}

/// Of a series: the observed order, and then the draws.
std::vector<Range> place_ranges(const Study& study) {
  return split_by_length({0, 1 + study.settings.draws}, draws_per_unit);
}

/// What the units of one subject share.
class SubjectMatcher {
 public:
  SubjectMatcher(const Study& study, Records& records, Index subject)
      : study_(study),
        set_(study.cohort_of(subject).set),
        patterns_(study, records, subject),
        pairs_(semantics::all_pairs(set_.fitted)),
        items_of_(set_.fitted),
        stand_ins_(set_.fitted) {
    for (const Model* model : matched_models(study.cohort_of(subject)))
      residuals_.push_back(residual_maker(study.settings, *model));
    for (Index item = 0; item < set_.fitted_items(); ++item) {
      items_of_[set_.items[item].phrase].push_back(item);
      stand_ins_[set_.items[item].phrase].push_back(set_.fitted + item);
    }
    if (const Index count = study.stable_voxels(subject, usual_voxels); count > 0) {
      const Index most_items = std::ssize(std::ranges::max(items_of_, {}, &Indices::size));
      stable_.emplace(patterns_.stability(), count, 2 * most_items);
    }
    usual_ = stable_ ? stable_->without({}) : patterns_.most_stable(0);
    usual_products_ = kernel(patterns_at(usual_));
  }

  void match(Records& records, const Address& at) const {
    const Range part = pair_ranges(study_, at.subject)[at.part];
    const auto pairs = std::span(pairs_).subspan(part.begin, part.size());
    const std::vector<Indices> orders = phrase_orders(study_.settings.seed, set_.fitted, at.draws);
    const bool by_item = !study_.levels.empty() && at.draws.begin == 0;
    const Index rows = by_item ? usual_products_.rows() : 0;
    Matrix sums = Matrix::Zero(at.draws.size(), std::ssize(residuals_));
    std::vector<Matrix> item_scores(residuals_.size(), Matrix::Zero(rows, rows));
    for_each_selection(pairs, [&](const Matrix& products, std::span<const Pair> some) {
      for (Index model = 0; model < sums.cols(); ++model) {
        const semantics::Matcher matcher(residuals_[model], products, some);
        sums.col(model) += matcher.summed_scores(orders);
        if (by_item) matcher.add_scores_of(stand_ins_, item_scores[model]);
      }
    });
    records.put("match sums", at, sums);
    for (Index model = 0; by_item && model < sums.cols(); ++model) {
      records.put(
          fmt::format("match scores {}", model), at,
          Matrix(item_scores[model].bottomRightCorner(set_.fitted_items(), set_.fitted_items())));
    }
  }

 private:
  /// The phrases' patterns and, with levels, the items' own, all less the phrases' mean.
  [[nodiscard]] Matrix patterns_at(const Indices& voxels) const {
    const Matrix items = patterns_.means(voxels);
    const Index shown = study_.levels.empty() ? 0 : set_.fitted_items();
    Matrix patterns(set_.fitted + shown, items.cols());
    patterns << set_.phrase_means(items).topRows(set_.fitted), items.topRows(shown);
    return patterns.rowwise() - RowVector(patterns.topRows(set_.fitted).colwise().mean());
  }

  /// Calls use(products, pairs) with the patterns' inner products over those pairs' voxels.
  template <typename Use>
  void for_each_selection(std::span<const Pair> pairs, const Use& use) const {
    if (!stable_) return use(usual_products_, pairs);
    Matrix products;
    for (const Pair& pair : pairs) {
      Indices held_out = items_of_[pair.first];
      std::ranges::copy(items_of_[pair.second], std::back_inserter(held_out));
      // A pair changes only a few of the voxels.
      const Indices chosen = stable_->without(held_out);
      Indices changed;
      std::ranges::set_difference(chosen, usual_, std::back_inserter(changed));
      std::ranges::set_difference(usual_, chosen, std::back_inserter(changed));
      const Matrix plain = patterns_at(changed);
      Matrix with_signs = plain;
      with_signs.rightCols(plain.cols() / 2) *= -1;
      products = usual_products_;
      products.noalias() += with_signs * plain.transpose();
      use(products, {&pair, 1});
    }
  }

  const Study& study_;
  const PhraseSet& set_;
  ItemPatterns patterns_;
  std::optional<design::StableVoxels> stable_;
  Indices usual_;          ///< the voxels chosen with nothing held out
  Matrix usual_products_;  ///< over those
  std::vector<Pair> pairs_;
  std::vector<Matrix> residuals_;   ///< per model
  std::vector<Indices> items_of_;   ///< each phrase
  std::vector<Indices> stand_ins_;  ///< those items' rows among the patterns
};

engine::Stage match_stage(const SharedStudy& study) {
  engine::Stage stage{.name = "match", .start = [study](Records& records) {
                        return [&, study, matchers = engine::Latest<Index, SubjectMatcher>()](
                                   const engine::Unit& unit) mutable {
                          const Index subject = unit.address.subject;
                          matchers(subject, [&] {
                            return SubjectMatcher(*study, records, subject);
                          }).match(records, unit.address);
                        };
                      }};
  for (Index subject = 0; subject < study->subjects(); ++subject) {
    const Cohort& cohort = study->cohort_of(subject);
    const auto phrases = static_cast<double>(cohort.set.fitted);
    const auto models = static_cast<double>(matched_models(cohort).size());
    const auto count = static_cast<double>(study->stable_voxels(subject, usual_voxels));
    const double selecting =
        count == 0 ? 0 : 5 * study->pattern_values(subject) / phrases + 2000 * count;
    const double per_draw = models * (5000 + (count == 0 ? 50 : 10 * phrases) * phrases);
    const std::vector<Range> parts = pair_ranges(*study, subject);
    Index number = 0;
    for (Index part = 0; part < std::ssize(parts); ++part) {
      const auto pairs = static_cast<double>(parts[part].size());
      for (const Range places : place_ranges(*study)) {
        stage.units.push_back({{.subject = subject, .part = part, .draws = places},
                               pairs * (selecting + per_draw * static_cast<double>(places.size())),
                               subject,
                               300 * study->pattern_values(subject),
                               study->strand_of(subject, number++)});
      }
      stage.bytes = std::max(stage.bytes, 4 * study->pattern_values(subject) +
                                              100 * models * phrases * phrases + 3e4 * phrases);
    }
  }
  stage.bytes += ItemPatterns::bytes(*study);
  return stage;
}

Findings find(const Study& study, Records& records, Index subject) {
  const Cohort& cohort = study.cohort_of(subject);
  const std::vector<const Model*> models = matched_models(cohort);
  const Index parts = std::ssize(pair_ranges(study, subject));
  const auto sum_of_parts = [&](const std::string& kind, Range places, Matrix sum) {
    Matrix values = sum;
    for (Index part = 0; part < parts; ++part) {
      records.read(kind, {.subject = subject, .part = part, .draws = places}, values);
      sum += values;
    }
    return sum;
  };
  Matrix series(1 + study.settings.draws, models.size());
  for (const Range places : place_ranges(study)) {
    series.middleRows(places.begin, places.size()) =
        sum_of_parts("match sums", places, Matrix::Zero(places.size(), series.cols())) /
        static_cast<double>(pair_count(cohort.set));
  }

  Findings findings;
  const Index items = cohort.set.fitted_items();
  for (Index model = 0; model < series.cols(); ++model) {
    findings.push_back({models[model]->name, "two_vs_two", series.col(model)});
    if (study.levels.empty()) continue;
    const Matrix scores = sum_of_parts(fmt::format("match scores {}", model),
                                       place_ranges(study).front(), Matrix::Zero(items, items));
    const auto accuracy = [&](const Indices& some) {
      return 2 * scores(some, some).sum() / static_cast<double>(some.size() * (some.size() - 1));
    };
    for (const Index level : {0, 1}) {
      findings.push_back({models[model]->name + "/by/" + study.levels[level], "two_vs_two",
                          Vector::Constant(1, accuracy(cohort.set.items_at(level)))});
    }
    findings.push_back(between_levels(study, cohort.set, indices_in({0, items}),
                                      models[model]->name, "two_vs_two", accuracy));
  }
  return findings;
}

}  // namespace

void add_matching(engine::Job& job, const SharedStudy& study) {
  const std::string file = study->settings.file;
  for (const Cohort& cohort : study->cohorts) {
    if (cohort.set.fitted <= most_phrases) continue;
    refuse("{}: composition.two_vs_two takes up to {} phrases, not {}", file, most_phrases,
           cohort.set.fitted);
  }
  const Cohort& first = study->cohorts.front();
  if (matched_models(first).empty())
    refuse("{}: composition.two_vs_two needs a model without a fitted weight", file);
  const Index count = study->stable_voxels(0, usual_voxels);
  job.notes.push_back(fmt::format(
      "Leave-two-out: {} pairs, on {}{}", pair_count(first.set),
      count == 0 ? "all voxels"
                 : fmt::format("the {} most stable voxels of each training set", count),
      matched_models(first).size() < first.models.size() ? "; not for models with a fitted weight"
                                                         : ""));
  job.stages.push_back(match_stage(study));
  add_inquiry(
      job, study,
      {.name = "two vs two",
       .find = [study](Records& records, Index subject) { return find(*study, records, subject); },
       .cost_per_draw = study->levels.empty() ? 1e3 : 1e6});
}

}  // namespace gyrus::analysis::composition
