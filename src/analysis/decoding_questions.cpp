#include "decoding_questions.hpp"

#include <fmt/format.h>

#include <map>

#include "gyrus/config/decoding.hpp"
#include "gyrus/core/error.hpp"
#include "gyrus/core/nearest.hpp"

namespace gyrus::analysis::decoding {
namespace {

using Names = std::vector<std::string>;

constexpr Index most_labels = 1'000;
constexpr Index most_folds = 1'000;
constexpr Index most_trials = 20'000;

bool holds(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// The distinct values of a column over all subjects, among which must be all that are `wanted`.
Names values_of(const TrialStudy& study, const std::string& column, const Names& wanted = {}) {
  Names cells;
  for (const Trials& trials : study.trials)
    std::ranges::copy(trials.table.labels(column), std::back_inserter(cells));
  std::erase(cells, "");
  Names values = Levels(cells).names;
  for (const std::string& name : wanted) {
    if (holds(values, name)) continue;
    refuse("{}: column '{}' never holds '{}'; the nearest is '{}'",
           study.trials[0].table.file.string(), column, name, nearest_name(name, values));
  }
  return values;
}

/// Neighbours in a time series share their noise, so a stretch of one label is one block.
Indices blocks_of(const config::Settings& settings, const Trials& trials) {
  const config::Decoding& decoding = *settings.decoding;
  if (decoding.blocks) return Levels(trials.table.labels(*decoding.blocks)).numbers;
  const Names labels = trials.table.labels(decoding.label);
  Indices blocks = indices_in({0, trials.count()});
  for (Index row = 1; settings.data.tr && row < trials.count(); ++row) {
    if (labels[row] == labels[row - 1]) blocks[row] = blocks[row - 1];
  }
  return blocks;
}

/// Makes and checks one subject's task.
class TaskMaker {
 public:
  TaskMaker(const config::Settings& settings, const Trials& trials, const std::string& subject,
            const Names& labels)
      : settings_(settings),
        decoding_(*settings.decoding),
        trials_(trials),
        labels_(labels),
        folds_(trials.table.labels(decoding_.folds)),
        source_(fmt::format("{}, subject {}", trials.table.file.string(), subject)) {}

  [[nodiscard]] decode::Task make() const {
    std::vector<decode::Trial> chosen = choose_trials();
    if (std::ssize(chosen) > most_trials || folds_.count() > most_folds) {
      refuse("{}: {} trials in {} folds pass the limits of {} and {}", source_, chosen.size(),
             folds_.count(), most_trials, most_folds);
    }
    if (decoding_.blocks || (settings_.data.tr && settings_.data.samples)) check_blocks(chosen);
    decode::Task task(std::move(chosen), std::ssize(labels_), decoding_.average);
    if (task.splits().empty()) refuse("{}: no trial is left to test", source_);
    for (const design::Split& split : task.splits()) check_training(task, split);
    return task;
  }

  void check_null(const Shuffles& shuffles) const {
    // The share is 1 / n for a whole number n.
    if (settings_.draws == 0 || shuffles.renamed_share() < 0.75) return;
    refuse(
        "{}: nothing can be tested, as the null moves labels only within a run and a fold of "
        "'{}', and those hold too few. With null.draws = 0, gyrus decodes without p",
        source_, decoding_.folds);
  }

  /// A comparison may deal any labels into a set, which must then have something to test.
  void check_all_are_tested(const decode::Task& task) const {
    for (Index label = 0; label < task.classes(); ++label) {
      const auto tests_it = [&](const decode::Trial& trial) {
        return trial.is_tested && trial.label == label;
      };
      if (std::ranges::any_of(task.trials(), tests_it)) continue;
      refuse("{}: the class '{}' is never tested, so its set cannot be compared", source_,
             labels_[label]);
    }
  }

 private:
  [[nodiscard]] std::vector<decode::Trial> choose_trials() const {
    const Names labels = trials_.table.labels(decoding_.label);
    const Names conditions =
        decoding_.transfer ? trials_.table.labels(decoding_.transfer->column) : Names();
    const Indices blocks = blocks_of(settings_, trials_);
    std::vector<decode::Trial> chosen;
    for (Index row = 0; row < trials_.count(); ++row) {
      decode::Trial trial{row, std::ranges::find(labels_, labels[row]) - labels_.begin(),
                          folds_.numbers[row], trials_.runs[row], blocks[row]};
      if (const auto& transfer = decoding_.transfer) {
        const std::string& condition = conditions[row];
        trial.trains = holds(transfer->train, condition);
        trial.is_tested = holds(transfer->test, condition);
      }
      if (trial.label == std::ssize(labels_) || !(trial.trains || trial.is_tested)) continue;
      if (folds_.names[trial.fold].empty())
        refuse("{}: trial {} has no '{}'", source_, row + 1, decoding_.folds);
      chosen.push_back(trial);
    }
    return chosen;
  }

  /// A block on both sides of a split would be recognised by its noise.
  void check_blocks(const std::vector<decode::Trial>& chosen) const {
    std::map<std::array<Index, 3>, Index> folds;
    for (const decode::Trial& trial : chosen) {
      if (folds.try_emplace({trial.run, trial.block, trial.label}, trial.fold).first->second ==
          trial.fold) {
        continue;
      }
      refuse("{}: at row {}, the folds of '{}' cut a block of '{}'; hold out whole blocks or runs",
             source_, trial.row + 1, decoding_.folds, labels_[trial.label]);
    }
  }

  void check_training(const decode::Task& task, const design::Split& split) const {
    // Counted in the units that the null moves, so that it holds in every draw.
    std::vector<Indices> blocks(labels_.size());
    for (const Index sample : split.fit)
      blocks[task.samples()[sample].label].push_back(task.samples()[sample].block);
    const std::string& fold = folds_.names[task.samples()[split.held_out.front()].fold];
    for (std::size_t label = 0; label < labels_.size(); ++label) {
      const Indices& own = blocks[label];
      if (own.empty()) {
        refuse("{}: the class '{}' is missing from training when {} {} is held out", source_,
               labels_[label], decoding_.folds, fold);
      }
      if (own.front() != own.back()) continue;
      if (decoding_.stable_voxels == 0 && (decoding_.classifier != "gnb" || own.size() > 1))
        continue;
      refuse("{}: the class '{}' is in training only once when {} {} is held out, and {} needs two",
             source_, labels_[label], decoding_.folds, fold,
             decoding_.stable_voxels > 0 ? "the choice of stable voxels" : "naive Bayes");
    }
  }

  const config::Settings& settings_;
  const config::Decoding& decoding_;
  const Trials& trials_;
  const Names& labels_;
  Levels folds_;
  std::string source_;
};

/// `marks` is empty, or else 1 for the labels of a comparison's first set and 0 for the second's.
Question make_question(const config::Settings& settings, const TrialStudy& study,
                       const config::LabelSet& set, const Indices& marks = {}) {
  // A correlation over two labels is always 1 or -1.
  const Index least = settings.decoding->stable_voxels > 0 ? 3 : 2;
  if (std::ssize(set.labels) < least || std::ssize(set.labels) > most_labels) {
    refuse("{}: decoding{} takes {} to {} labels, but '{}' has {}", settings.file.string(),
           least > 2 ? " with stable voxels" : "", least, most_labels, set.name, set.labels.size());
  }
  Question question{set.name, set.labels, !marks.empty()};
  for (std::size_t subject = 0; subject < study.subjects.size(); ++subject) {
    const TaskMaker maker(settings, study.trials[subject], study.subjects[subject].id, set.labels);
    const decode::Task& task = question.tasks.emplace_back(maker.make());
    question.shuffles.push_back(
        question.compares ? Shuffles(settings.seed, marks, Indices(marks.size()), settings.draws)
                          : task.shuffles(settings.seed, settings.draws));
    if (question.compares) maker.check_all_are_tested(task);
    maker.check_null(question.shuffles.back());
  }
  // The group's draw k joins the subjects' draws k, which unlike designs could not list in step.
  if (std::ranges::count(question.shuffles, question.shuffles[0]) == std::ssize(study.subjects)) {
    for (Shuffles& shuffles : question.shuffles) shuffles.enumerate_if_few();
  }
  return question;
}

}  // namespace

std::vector<Question> make_questions(const config::Settings& settings, const TrialStudy& study) {
  const config::Decoding& decoding = *settings.decoding;
  if (const auto& transfer = decoding.transfer) {
    values_of(study, transfer->column, transfer->train);
    values_of(study, transfer->column, transfer->test);
  }
  std::vector<Question> questions;
  for (config::LabelSet set : decoding.sets) {
    if (set.labels.empty()) {
      set.labels = values_of(study, decoding.label, decoding.ignore);
      std::erase_if(set.labels,
                    [&](const std::string& name) { return holds(decoding.ignore, name); });
    }
    values_of(study, decoding.label, set.labels);
    questions.push_back(make_question(settings, study, set));
  }
  for (const auto& [first, second] : decoding.comparisons) {
    config::LabelSet both = decoding.sets[first];
    Indices marks(both.labels.size(), 1);
    both.name += "-vs-" + decoding.sets[second].name;
    std::ranges::copy(decoding.sets[second].labels, std::back_inserter(both.labels));
    marks.resize(both.labels.size(), 0);
    questions.push_back(make_question(settings, study, both, marks));
  }
  return questions;
}

}  // namespace gyrus::analysis::decoding
