#include "socialgnn_scores.hpp"

#include <fmt/format.h>

#include <numeric>

#include "gyrus/agents/scores.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/rsa/compare.hpp"
#include "gyrus/rsa/distances.hpp"
#include "gyrus/stats/sign_flips.hpp"
#include "publications.hpp"

namespace gyrus::analysis::socialgnn {
namespace {

using engine::Records;
using engine::Summary;

/// In cross-validation each clip is tested by models that learned from the others, and in turn
/// teaches theirs. That can double the variance of a sum over clips.
double variance_inflation(const Study& study, Index model) {
  return study.folds.cross_validates && study.models[model].wanted.is_trained() ? 2 : 1;
}

Indices tested_clips(const Study& study) {
  Indices tested;
  for (const ClipSplit& split : study.folds.splits) {
    if (split.repeat == 0) tested.insert(tested.end(), split.test.begin(), split.test.end());
  }
  return tested;
}

/// The sums of `values`, by clip, within each group of tested clips.
Vector by_group(const Study& study, const Vector& values) {
  std::map<Index, double> sums;
  for (const Index clip : tested_clips(study)) sums[study.folds.groups[clip]] += values[clip];
  Vector found(std::ssize(sums));
  std::ranges::transform(sums, found.begin(), [](const auto& entry) { return entry.second; });
  return found;
}

/// Means over the repeats.
struct HeldOut {
  HeldOut(const Study& study, Records& records, Index model)
      : probabilities(Matrix::Constant(study.clips->count(), study.classes(), NAN)),
        confusion(Matrix::Zero(study.classes(), study.classes())),
        correct(Vector::Zero(study.clips->count())) {
    const double share = 1 / static_cast<double>(study.folds.repeats);
    for (Index number = 0; number < study.folds.count(); ++number) {
      const ClipSplit& split = study.folds.splits[number];
      const Matrix answers = study.answers(records, model, number).at("probabilities");
      for (const Index clip : split.test) {
        if (split.repeat == 0) probabilities.row(clip).setZero();
        probabilities.row(clip) += share * answers.row(clip);
        Index answer = 0;
        answers.row(clip).maxCoeff(&answer);
        confusion(study.people.labels[clip], answer) += share;
        if (answer == study.people.labels[clip]) correct[clip] += share;
      }
    }
  }

  Matrix probabilities;
  Matrix confusion;  ///< labels x answers
  Vector correct;    ///< by clip
};

void add_figure(Summary& summary, const std::string& model, const char* measure, double value,
                std::optional<double> p = {}) {
  summary.figures.push_back({"group", model, measure, value, p});
}

void add_accuracy(const Study& study, Index model, const HeldOut& held_out, Summary& summary) {
  const Indices tested = tested_clips(study);
  const auto count = static_cast<double>(tested.size());
  const double accuracy = held_out.correct.sum() / count;
  const Vector deviations = held_out.correct.array() - accuracy;
  double squares = 0;
  for (const Index clip : tested) squares += deviations[clip] * deviations[clip];
  // Clips of one group may be right or wrong together.
  const double grouping = std::fmax(1, by_group(study, deviations).squaredNorm() / squares);
  const agents::Interval interval =
      agents::share_interval(accuracy, count / grouping / variance_inflation(study, model));
  double recalls = 0;
  double classes = 0;
  for (Index label = 0; label < study.classes(); ++label) {
    if (held_out.confusion.row(label).sum() == 0) continue;
    recalls += held_out.confusion(label, label) / held_out.confusion.row(label).sum();
    ++classes;
  }
  const std::string& name = study.models[model].wanted.name;
  add_figure(summary, name, "accuracy", accuracy);
  add_figure(summary, name, "accuracy_low", interval.low);
  add_figure(summary, name, "accuracy_high", interval.high);
  add_figure(summary, name, "balanced_accuracy", recalls / classes);
  if (study.models.size() > 20) return;
  summary.notes.push_back(fmt::format("{}: accuracy {:.3f} (95% interval {:.3f} to {:.3f})", name,
                                      accuracy, interval.low, interval.high));
}

/// Two-sided: the two models' results on a group of clips trade places.
double paired_p(const Study& study, const Vector& differences, double inflation) {
  const Vector sums = by_group(study, differences);
  const stats::SignFlips flips(study.settings.seed, sums.size(), study.settings.draws);
  const double observed = std::abs(sums.sum()) / std::sqrt(inflation) - 1e-9;
  double reached = 1;
  for (const Range draws : split_by_length({0, flips.count()}, 64)) {
    const Tile signs = flips.signs(draws);
    for (Index draw = 0; draw < draws.size(); ++draw)
      reached += std::abs(signs.row(draw).cast<double>().dot(sums)) >= observed ? 1 : 0;
  }
  return study.settings.draws == 0 ? NAN : reached / static_cast<double>(1 + flips.count());
}

void add_comparisons(const Study& study, const std::vector<Vector>& correct, Summary& summary) {
  const auto& pairs = study.wanted().comparisons;
  std::vector<double> p;
  p.reserve(pairs.size());
  for (const auto& [first, second] : pairs) {
    p.push_back(
        paired_p(study, correct[first] - correct[second],
                 std::max(variance_inflation(study, first), variance_inflation(study, second))));
  }
  // Holm's correction.
  std::vector<double> corrected = p;
  Indices order = indices_in({0, study.settings.draws > 0 ? std::ssize(p) : 0});
  std::ranges::stable_sort(order, {}, [&](Index i) { return p[i]; });
  double floor = 0;
  auto left = static_cast<double>(p.size());
  for (const Index i : order) corrected[i] = floor = std::clamp(left-- * p[i], floor, 1.0);

  const auto count = static_cast<double>(tested_clips(study).size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [first, second] = pairs[i];
    const std::string name =
        study.models[first].wanted.name + "-minus-" + study.models[second].wanted.name;
    const double difference = (correct[first].sum() - correct[second].sum()) / count;
    add_figure(summary, name, "accuracy_difference", difference, p[i]);
    if (p.size() > 1)
      add_figure(summary, name, "accuracy_difference_fwer", difference, corrected[i]);
  }
}

Indices rated_among(const Study& study, Indices clips) {
  std::erase_if(clips, [&](Index clip) { return study.people.votes.row(clip).sum() == 0; });
  return clips;
}

/// Labels x responses, with each clip's raters sharing one count.
Matrix raters_confusion(const Study& study) {
  Matrix confusion = Matrix::Zero(study.classes(), study.classes());
  for (const Index clip : rated_among(study, tested_clips(study))) {
    confusion.row(study.people.labels[clip]) +=
        study.people.votes.row(clip) / study.people.votes.row(clip).sum();
  }
  return confusion;
}

void add_raters(const Study& study, Summary& summary) {
  const Matrix confusion = raters_confusion(study);
  add_figure(summary, "raters", "accuracy", confusion.trace() / confusion.sum());
  // A rater's own vote helps to make the label; against the others' mode it does not.
  double agreement = 0;
  double clips = 0;
  for (const Index clip : rated_among(study, tested_clips(study))) {
    const Array votes = study.people.votes.row(clip);
    if (votes.sum() < 2) continue;
    ++clips;
    for (Index vote = 0; vote < votes.size(); ++vote) {
      Array others = votes;
      if (--others[vote] < others.maxCoeff()) continue;
      agreement +=
          votes[vote] / votes.sum() / static_cast<double>((others == others[vote]).count());
    }
  }
  add_figure(summary, "raters", "accuracy_left_out", agreement / clips);
}

/// Two values have only the correlations 1 and -1.
rsa::Scored dissimilarities(const Matrix& values, const Indices& clips) {
  const Matrix patterns = values(clips, Eigen::all).transpose();
  rsa::Products products(patterns.cols());
  products.add(patterns);
  return {
      products.distances(values.cols() > 2 ? rsa::Distance::correlation : rsa::Distance::euclidean),
      rsa::Measure::spearman};
}

/// The share of the last variable's variance that some others explain.
double explained(const Matrix& correlations, const Indices& some) {
  if (some.empty()) return 0;
  const Eigensystem axes = eigensystem(correlations(some, some));
  const Vector target = correlations(some, correlations.cols() - 1);
  double sum = 0;
  for (Index axis = 0; axis < axes.values.size(); ++axis) {
    if (axes.values[axis] > 1e-6)
      sum += std::pow(axes.vectors.col(axis).dot(target), 2) / axes.values[axis];
  }
  return sum;
}

/// Within each test set, since the states of different networks cannot be compared.
void add_similarity(const Study& study, Records& records, Summary& summary) {
  const Index models = std::ssize(study.models);
  const Matrix shares =
      study.people.votes.array().colwise() / study.people.votes.array().rowwise().sum().max(1);
  Matrix sums = Matrix::Zero(models, 2);
  double sets = 0;
  for (Index split = 0; split < study.folds.count(); ++split) {
    const Indices clips = rated_among(study, study.folds.splits[split].test);
    if (clips.size() < 4) continue;
    const rsa::Scored people = dissimilarities(shares, clips);
    if (!people.varies) continue;
    ++sets;
    Matrix ranks(people.unit.size(), models + 1);
    ranks.col(models) = people.unit.cast<double>();
    for (Index model = 0; model < models; ++model) {
      const rsa::Scored own =
          dissimilarities(study.answers(records, model, split).at("states"), clips);
      ranks.col(model) = own.unit.cast<double>();
      sums(model, 0) += rsa::compare(own, people);
    }
    const Matrix correlations = gram(ranks);
    const double together = explained(correlations, indices_in({0, models}));
    for (Index model = 0; model < models; ++model) {
      Indices others = indices_in({0, models});
      std::erase(others, model);
      sums(model, 1) += together - explained(correlations, others);
    }
  }
  for (Index model = 0; model < models; ++model) {
    add_figure(summary, study.models[model].wanted.name, "rsa", sums(model, 0) / sets);
    add_figure(summary, study.models[model].wanted.name, "unique_variance", sums(model, 1) / sets);
  }
}

Summary summarise(const Study& study, Records& records) {
  Summary summary;
  std::vector<Vector> correct;
  for (Index model = 0; model < std::ssize(study.models); ++model) {
    const HeldOut held_out(study, records, model);
    add_accuracy(study, model, held_out, summary);
    correct.push_back(held_out.correct);
  }
  add_comparisons(study, correct, summary);
  if (study.settings.trajectories->ratings) {
    add_raters(study, summary);
    add_similarity(study, records, summary);
  }
  return summary;
}

}  // namespace

void add_scores(engine::Job& job, const std::shared_ptr<const Study>& study) {
  if (tested_clips(*study).empty()) return;
  for (Index model = 0; model < std::ssize(study->models); ++model) {
    MatrixGroup group("/models/" + study->models[model].wanted.name);
    group.declare("held_out", study->clips->count(), study->classes());
    group.declare("confusion", study->classes(), study->classes());
    std::move(group).publish(job, [study, model](Records& records) {
      const HeldOut held_out(*study, records, model);
      return Matrices{{"held_out", held_out.probabilities}, {"confusion", held_out.confusion}};
    });
  }
  double bytes = 0;
  if (study->settings.trajectories->ratings) {
    Matrices raters{{"votes", study->people.votes}, {"confusion", raters_confusion(*study)}};
    MatrixGroup group("/models/raters");
    group.declare(raters);
    std::move(group).publish(job, [raters](Records&) { return raters; });
    const auto clips = static_cast<double>(study->folds.splits.front().test.size());
    bytes = clips * clips * static_cast<double>(40 + 4 * study->models.size());
  }
  append(job.publication, {.bytes = bytes, .summarise = [study](Records& records) {
                             return summarise(*study, records);
                           }});
}

}  // namespace gyrus::analysis::socialgnn
