#include "fields_study.hpp"

#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::analysis::fields {
namespace {

using agents::LabelledPair;

/// By clip: 1, 0, or NaN for none.
Vector clip_labels(const Study& study) {
  const Clips& clips = *study.clips;
  const std::string& column = study.settings.trajectories->columns.label;
  const std::vector<std::string>& interacting = study.wanted.interacting;
  Vector labels = Vector::Constant(clips.count(), NAN);
  if (!clips.table || (!clips.table->has(column) && column == "label" && interacting.empty()))
    return labels;
  if (interacting.empty()) {
    const std::vector<double> numbers = clips.table->numbers(column);
    const Indices owners = clips.of_rows(*clips.table);
    for (std::size_t row = 0; row < owners.size(); ++row) {
      if (owners[row] >= 0) labels[owners[row]] = numbers[row];
    }
    return labels;
  }
  const std::vector<std::string> texts = clips.texts(column);
  for (Index clip = 0; clip < clips.count(); ++clip) {
    if (texts[clip].empty()) continue;
    labels[clip] = std::ranges::count(interacting, lower_case(texts[clip]), lower_case) > 0 ? 1 : 0;
  }
  for (const std::string& name : interacting) {
    if (study.wanted.weights || std::ranges::count(texts, lower_case(name), lower_case) > 0)
      continue;
    refuse("{}: no clip has the label '{}'; the nearest is '{}'", clips.table->file.string(), name,
           nearest_name(name, texts));
  }
  return labels;
}

std::vector<LabelledPair> read_pairs(const Study& study) {
  const Clips& clips = *study.clips;
  const config::Trajectories& wanted = *study.settings.trajectories;
  const bool by_step = clips.columns.size() > 2;
  const Vector by_clip = by_step ? Vector() : clip_labels(study);
  std::vector<LabelledPair> pairs;
  for (Index clip = 0; clip < clips.count(); ++clip) {
    const std::vector<agents::Track>& tracks = clips.clips[clip].tracks;
    pairs.push_back({{tracks[0].values, tracks[1].values, clips.step}});
    for (Index move = 0; move < pairs.back().pair.moves(); ++move) {
      const double label = by_step ? tracks[0].values(move + 1, 2) : by_clip[clip];
      if (std::isnan(label)) break;
      if (label != 0 && label != 1) {
        refuse("{}: clip '{}' has the label {}; use 1 and 0, or list fields.interacting",
               (by_step ? wanted.file : wanted.clips.value_or("")).string(), clips.names[clip],
               label);
      }
      pairs.back().interacting.push_back(label == 1);
    }
  }
  return pairs;
}

Indices majority_labels(const std::vector<LabelledPair>& pairs) {
  Indices labels;
  for (const LabelledPair& labelled : pairs) {
    const Index yes = std::count(labelled.interacting.begin(), labelled.interacting.end(), true);
    labels.push_back(labelled.interacting.empty() ? -1 : 2 * yes > labelled.pair.moves() ? 1 : 0);
  }
  return labels;
}

/// Each rating counts at its nearest step.
Vector read_ratings(const Study& study) {
  const config::Trajectories& wanted = *study.settings.trajectories;
  Array sums = Array::Zero(study.steps());
  Array counts = sums;
  if (!wanted.ratings) return sums / counts;
  const io::TextTable table = io::read_text_table(*wanted.ratings);
  const Indices owners = study.clips->of_rows(table);
  const std::vector<double> times = table.numbers(wanted.columns.time);
  const std::vector<double> values = table.numbers(wanted.columns.rating);
  for (Index row = 0; row < table.rows(); ++row) {
    if (owners[row] < 0 || std::isnan(values[row])) continue;
    if (values[row] < 0 || values[row] > 1 || !std::isfinite(times[row]))
      refuse("{}: row {} needs a time, and a rating from 0 to 1", table.file.string(), row + 1);
    const Range steps = study.clips->steps[owners[row]];
    const agents::Clock& clock = study.clips->clocks[owners[row]];
    const double step = std::round((times[row] - clock.start) / clock.step);
    if (step < 0 || step >= static_cast<double>(steps.size())) continue;
    sums[steps.begin + std::lround(step)] += values[row];
    ++counts[steps.begin + std::lround(step)];
  }
  if (counts.sum() == 0) refuse("{}: no rating lies within its clip's times", table.file.string());
  return sums / counts;
}

/// Saved weights may have been edited, and the filter needs proper chances and covariances.
bool is_proper(const agents::FieldModel& model) {
  const auto is_covariance = [](const Eigen::Matrix2d& x) {
    return x(0, 0) > 0 && x(0, 0) * x(1, 1) > x(0, 1) * x(1, 0);
  };
  return model.transitions.minCoeff() > 0 && model.frequencies.minCoeff() > 0 &&
         model.switching > 0 && model.switching < 1 &&
         std::ranges::all_of(model.fields, [&](const agents::Field& field) {
           return is_covariance(field.spread) && is_covariance(field.noise);
         });
}

}  // namespace

Study::Study(const config::Settings& given)
    : settings(given),
      wanted(given.trajectories->fields.value_or(config::InteractiveFields())),
      clips(std::make_shared<const Clips>(*given.trajectories)),
      pairs(read_pairs(*this)),
      labels(majority_labels(pairs)),
      ratings(read_ratings(*this)),
      folds(given, *clips, labels, !wanted.weights) {
  if (wanted.weights) {
    SavedWeights weights(*wanted.weights, "fields");
    weights.require_inputs(saved_inputs, clips->step);
    wanted.count = std::min<Index>(weights.read("frequencies").size(), 200);
    saved = weights.read_like(blank_weights());
    saved_files = weights.files_read();
    if (!is_proper(agents::FieldModel(saved)))
      refuse("{}: its chances or covariances are not positive", wanted.weights->string());
    return;
  }
  for (const ClipSplit& split : folds.splits) {
    const bool interacts = std::ranges::any_of(split.train, [&](Index clip) {
      return std::count(pairs[clip].interacting.begin(), pairs[clip].interacting.end(), true) > 0;
    });
    if (interacts && split.train.size() > 1) continue;
    refuse(
        "{}: each training set needs two clips with labels, and some interaction. Labels come "
        "from the column '{}' of the trajectories or the clips",
        given.file.string(), given.trajectories->columns.label);
  }
}

std::vector<const LabelledPair*> Study::training(Index split,
                                                 std::vector<LabelledPair>& strangers) const {
  const Indices& train = folds.splits[split].train;
  std::vector<const LabelledPair*> found;
  bool always = true;
  for (const Index clip : train) {
    found.push_back(&pairs[clip]);
    for (const bool interacting : pairs[clip].interacting) always = always && interacting;
  }
  for (std::size_t i = 0; always && i < train.size(); ++i) {
    const Matrix& first = clips->clips[train[i]].tracks[0].values;
    const Matrix& second = clips->clips[train[(i + 1) % train.size()]].tracks[1].values;
    const Index shared = std::min(first.rows(), second.rows());
    strangers.push_back({{first.topRows(shared), second.topRows(shared), clips->step},
                         std::vector(shared - 1, false)});
  }
  for (const LabelledPair& pair : strangers) found.push_back(&pair);
  return found;
}

Matrices Study::blank_weights() const {
  Matrices blank = agents::FieldModel(wanted.count).parameters();
  for (const agents::Cues& cues : agents::baselines)
    blank[std::string("baseline_") + cues.name] = Vector::Zero(cues.range.size() + 1);
  return blank;
}

}  // namespace gyrus::analysis::fields
