#include "fields_results.hpp"

#include <fmt/format.h>

#include "publications.hpp"

namespace gyrus::analysis::fields {
namespace {

using engine::Records;
using engine::Summary;

std::vector<std::string> model_names() {
  std::vector<std::string> names{"fields"};
  for (const agents::Cues& cues : agents::baselines) names.emplace_back(cues.name);
  return names;
}

Matrices of_last_split(const Study& study, Records& records, const char* kind) {
  return get_matrices(records, kind, {.fold = study.folds.last()});
}

/// By step, as a mean over the repeats. A clip without a label is held out of every model, and
/// gets the last one's. NaN for a clip that only trains.
Vector held_out(const Study& study, Records& records, const std::string& model) {
  Vector found = of_last_split(study, records, "chances").at(model);
  const auto of_clip = [&](Vector& values, Index clip) {
    return values.segment(study.clips->steps[clip].begin, study.clips->steps[clip].size());
  };
  for (Index clip = 0; clip < study.clips->count(); ++clip) {
    if (study.labels[clip] >= 0) of_clip(found, clip).setConstant(NAN);
  }
  for (Index number = 0; number < study.folds.count(); ++number) {
    const ClipSplit& split = study.folds.splits[number];
    Vector chances = get_matrices(records, "chances", {.fold = number}).at(model);
    for (const Index clip : split.test) {
      if (split.repeat == 0) of_clip(found, clip).setZero();
      of_clip(found, clip) += of_clip(chances, clip) / static_cast<double>(study.folds.repeats);
    }
  }
  return found;
}

/// Over each clip's steps but the first, at which nothing has been seen.
Matrix clip_means(const Study& study, const Matrix& by_step) {
  Matrix means(study.clips->count(), by_step.cols());
  for (Index clip = 0; clip < means.rows(); ++clip) {
    const Range steps = study.clips->steps[clip];
    means.row(clip) = by_step.middleRows(steps.begin + 1, steps.size() - 1).colwise().mean();
  }
  return means;
}

void add_detection(const Study& study, const std::string& model, const Vector& chances,
                   Summary& summary) {
  const Vector means = clip_means(study, chances);
  std::vector<double> clip_scores;
  std::vector<double> step_scores;
  std::vector<bool> clip_labels;
  std::vector<bool> step_labels;
  double right = 0;
  for (Index clip = 0; clip < means.size(); ++clip) {
    if (study.labels[clip] < 0 || std::isnan(means[clip])) continue;
    clip_scores.push_back(means[clip]);
    clip_labels.push_back(study.labels[clip] == 1);
    right += (means[clip] > 0.5) == clip_labels.back() ? 1 : 0;
    Index step = study.clips->steps[clip].begin;
    for (const bool interacting : study.pairs[clip].interacting) {
      step_scores.push_back(chances[++step]);
      step_labels.push_back(interacting);
    }
  }
  if (clip_scores.empty()) return;
  const double area = agents::area_under_curve(clip_scores, clip_labels);
  summary.figures.push_back({"group", model, "auc", area});
  summary.figures.push_back(
      {"group", model, "step_auc", agents::area_under_curve(step_scores, step_labels)});
  summary.figures.push_back(
      {"group", model, "accuracy", right / static_cast<double>(clip_scores.size())});
  if (!std::isnan(area))
    summary.notes.push_back(fmt::format("{}: held-out area under the curve {:.3f}", model, area));
}

void add_agreement(const Study& study, const std::string& model, const Vector& chances,
                   Summary& summary) {
  Indices steps = indices_in({0, study.steps()});
  std::erase_if(steps, [&](Index step) { return std::isnan(chances[step] + study.ratings[step]); });
  if (steps.empty()) return;
  Array ours = chances(steps);
  Array theirs = study.ratings(steps);
  summary.figures.push_back({"group", model, "rmse", std::sqrt((ours - theirs).square().mean())});
  ours -= ours.mean();
  theirs -= theirs.mean();
  summary.figures.push_back(
      {"group", model, "r",
       (ours * theirs).sum() / std::sqrt(ours.square().sum() * theirs.square().sum())});
}

std::vector<std::string> cells(std::vector<std::string> first, std::initializer_list<double> rest) {
  for (const double value : rest) first.push_back(fmt::format("{:.9g}", value));
  return first;
}

/// Each field on a grid that spans two standard deviations of its positions each way.
engine::Table arrows(const agents::FieldModel& model) {
  constexpr int half = 3;
  engine::Table table{"fields_arrows", {"field", "frequency", "x", "y", "vx", "vy", "density"}};
  for (Index number = 0; number < model.count(); ++number) {
    const agents::Field& field = model.fields[number];
    const Eigen::Vector2d widths = field.spread.diagonal().cwiseSqrt();
    const double r = field.spread(0, 1) / widths.prod();
    for (int i = -half; i <= half; ++i) {
      for (int j = -half; j <= half; ++j) {
        const Eigen::Vector2d z = Eigen::Vector2d(i, j) * 2 / half;
        const Eigen::Vector2d at = field.centre + z.cwiseProduct(widths);
        const Eigen::Vector2d velocity = field.slope * at + field.drift;
        const double density = std::exp(-(z.squaredNorm() - 2 * r * z.prod()) / (2 - 2 * r * r));
        table.rows.push_back(cells(
            {std::to_string(number)},
            {model.frequencies[number], at.x(), at.y(), velocity.x(), velocity.y(), density}));
      }
    }
  }
  return table;
}

engine::Table synthesised(const Study& study, const agents::FieldModel& model) {
  engine::Table table{"synthesised", {"clip", "entity", "label", "time", "x", "y"}};
  const double step = study.clips->step;
  for (const bool interacting : {true, false}) {
    const std::string kind = interacting ? "interacting" : "independent";
    for (Index clip = 0; clip < study.wanted.synthesised_clips; ++clip) {
      RandomStream random(study.settings.seed, "synthesis " + kind, clip);
      const Matrix positions =
          agents::synthesise(model, interacting, study.wanted.synthesised_steps, step, random);
      for (Index row = 0; row < positions.rows(); ++row) {
        for (const Index agent : {0, 1}) {
          table.rows.push_back(cells(
              {fmt::format("{}-{}", kind, clip), agent == 0 ? "a" : "b", interacting ? "1" : "0"},
              {static_cast<double>(row) * step, positions(row, 2 * agent),
               positions(row, 2 * agent + 1)}));
        }
      }
    }
  }
  return table;
}

Summary summarise(const Study& study, Records& records) {
  Summary summary;
  for (const std::string& model : model_names()) {
    const Vector chances = held_out(study, records, model);
    add_detection(study, model, chances, summary);
    add_agreement(study, model, chances, summary);
  }
  const agents::FieldModel model(of_last_split(study, records, "weights"));
  summary.figures.push_back({"group", "fields", "log_likelihood", model.likelihood});
  summary.tables.push_back(arrows(model));
  summary.tables.push_back(
      clip_table("fields_states", *study.clips, numbered("field", model.count()),
                 clip_means(study, of_last_split(study, records, "details").at("step_states"))));
  summary.tables.push_back(
      clip_table("fields_probabilities", *study.clips, {"interacting"},
                 clip_means(study, of_last_split(study, records, "chances").at("fields"))));
  if (study.wanted.synthesised_clips > 0) summary.tables.push_back(synthesised(study, model));
  return summary;
}

}  // namespace

void add_results(engine::Job& job, const std::shared_ptr<const Study>& study) {
  const Index clips = study->clips->count();
  for (const std::string& model : model_names()) {
    MatrixGroup group("/models/" + model);
    group.declare("probabilities", clips, 1);
    group.declare("step_probabilities", study->steps(), 1);
    group.declare("step_held_out", study->steps(), 1);
    std::move(group).publish(job, [study, model](Records& records) {
      const Matrix chances = of_last_split(*study, records, "chances").at(model);
      return Matrices{{"probabilities", clip_means(*study, chances)},
                      {"step_probabilities", chances},
                      {"step_held_out", held_out(*study, records, model)}};
    });
  }
  MatrixGroup states("/models/fields");
  states.declare("states", clips, study->wanted.count);
  states.declare("step_states", study->steps(), study->wanted.count);
  states.declare("parse", study->steps(), 1);
  std::move(states).publish(job, [study](Records& records) {
    Matrices details = of_last_split(*study, records, "details");
    details["states"] = clip_means(*study, details.at("step_states"));
    return details;
  });
  MatrixGroup weights(SavedWeights::group_of("fields"));
  weights.declare(study->blank_weights());
  std::move(weights).publish(
      job, [study](Records& records) { return of_last_split(*study, records, "weights"); });
  describe_inputs(job.publication.layout, "fields", saved_inputs, study->clips->step);
  if (study->settings.trajectories->ratings) {
    MatrixGroup ratings("/steps");
    ratings.declare("rating", study->steps(), 1);
    std::move(ratings).publish(job, [study](Records&) {
      return Matrices{{"rating", study->ratings}};
    });
  }
  const Index rows = 4 * study->wanted.synthesised_clips * study->wanted.synthesised_steps;
  append(
      job.publication,
      {.bytes = static_cast<double>(350 * rows + 8 * study->steps() * (study->wanted.count + 20)),
       .summarise = [study](Records& records) { return summarise(*study, records); }});
}

}  // namespace gyrus::analysis::fields
