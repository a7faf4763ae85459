#include "contrast_study.hpp"

#include <fmt/format.h>

#include <set>

#include "gyrus/core/error.hpp"
#include "gyrus/design/cleaning.hpp"
#include "gyrus/stats/contrast.hpp"

namespace gyrus::analysis::contrast {
namespace {

constexpr Index most_conditions = 500;
constexpr Index least_freedom = 10;
/// Runs count equally, so one that hardly sees a condition would drown the others.
constexpr double worst_variance_ratio = 25;

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  const std::span shown(names.data(), std::min(most, names.size()));
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

Matrix sums_of(const Study& study) {
  const std::vector<std::string>& conditions = study.conditions;
  const Index count = std::ssize(conditions);
  Matrix sums = Matrix::Zero(count, study.contrasts() + count);
  sums.rightCols(count).setIdentity();
  for (Index column = 0; const config::NamedContrast& contrast : study.wanted().contrasts) {
    for (const auto& [condition, weight] : contrast.weights) {
      const Index row = std::ranges::find(conditions, condition) - conditions.begin();
      if (row == count) {
        refuse("{}: contrasts.{} names the condition '{}', but the events have only {}{}",
               study.settings.file.string(), contrast.name, condition, listed(conditions),
               condition.find_first_of("+-") == std::string::npos ? ""
                                                                  : "; put spaces around + and -");
      }
      sums(row, column) = weight;
    }
    ++column;
  }
  return sums;
}

Indices runs_that_estimate(const stats::RunModels& design, const Vector& weights) {
  Array variances(design.runs.size());
  for (Index run = 0; const stats::LinearModel& model : design.models) {
    variances[run++] =
        model.can_estimate(weights) ? model.estimators(weights).squaredNorm() : INFINITY;
  }
  Indices runs = indices_in({0, variances.size()});
  const double limit = worst_variance_ratio * variances.minCoeff();
  std::erase_if(runs, [&](Index run) { return variances[run] >= limit; });
  return runs;
}

Plan plan_of(const Study& study, const Design& design, const stats::RunModels& typical,
             Index contrast) {
  Matrix weights = Matrix::Zero(study.sums.rows(), std::ssize(typical.runs));
  const Indices& complete = design.runs_of[contrast];
  for (Index condition = 0; condition < weights.rows(); ++condition) {
    const double weight = study.sums(condition, contrast);
    if (weight == 0) continue;
    const Indices& runs =
        complete.empty() ? design.runs_of[study.contrasts() + condition] : complete;
    if (runs.empty()) {
      const std::string& name = study.conditions[condition];
      return {.fault = fmt::format("cannot be estimated, as '{}' {}", name,
                                   design.timetable.events.contains(name)
                                       ? "cannot be told from the other regressors in any run"
                                       : "never occurs")};
    }
    for (const Index run : runs)
      weights(condition, run) = weight / static_cast<double>(runs.size());
  }
  Plan plan{stats::TestedContrast(typical, weights)};
  for (Index run = 0; run < weights.cols(); ++run) {
    if (!weights.col(run).isZero(0)) plan.freedom += static_cast<double>(design.freedoms[run]);
  }
  if (study.settings.draws > 0 && plan.estimate->effective_blocks < stats::least_effective_blocks) {
    plan.fault = fmt::format("cannot be tested, as it rests on fewer than {} stretches of time",
                             stats::least_effective_blocks);
  }
  return plan;
}

void make_plans(Study& study, Index number) {
  const Subject& subject = study.subjects[number];
  Design& design = study.designs[number];
  const stats::RunModels models = study.models(number);
  for (Index run = 0; run < std::ssize(subject.runs); ++run) {
    const Index freedom = design.freedoms.emplace_back(models.models[run].freedom());
    const Index volumes = subject.runs[run].size();
    design.widest = std::max(design.widest, volumes - freedom);
    if (freedom >= least_freedom) continue;
    refuse("{}: run {} of subject {} has {} volumes and {} regressors; {} volumes must be left",
           study.settings.file.string(), run + 1, subject.id, volumes, volumes - freedom,
           least_freedom);
  }
  for (const auto& weights : study.sums.colwise())
    design.runs_of.push_back(runs_that_estimate(models, weights));
  const stats::RunModels typical = stats::typically_whitened(models);
  for (Index contrast = 0; contrast < study.contrasts(); ++contrast)
    design.plans.push_back(plan_of(study, design, typical, contrast));
}

/// A line for each contrast and cause, with its subjects.
std::vector<std::string> faults_of(const Study& study) {
  std::vector<std::string> lines;
  for (Index contrast = 0; contrast < study.contrasts(); ++contrast) {
    std::map<std::string, std::vector<std::string>> ids;
    for (std::size_t subject = 0; subject < study.subjects.size(); ++subject)
      ids[study.designs[subject].plans[contrast].fault].push_back(study.subjects[subject].id);
    ids.erase("");
    for (const auto& [fault, some] : ids) {
      lines.push_back(fmt::format("{} {} (subject{} {})", study.name_of(contrast), fault,
                                  some.size() > 1 ? "s" : "", listed(some)));
    }
  }
  return lines;
}

/// A group test needs no subject's own.
void refuse_if_futile(const Study& study) {
  bool estimates = false;
  for (const Design& design : study.designs) {
    for (const Plan& plan : design.plans) {
      if (plan.fault.empty() || (plan.estimate && study.subjects.size() > 1)) return;
      estimates = estimates || plan.estimate;
    }
  }
  refuse("{}: {}{}", study.settings.file.string(), fmt::join(faults_of(study), "; "),
         estimates ? "; null.draws = 0 gives the maps without p" : "");
}

/// Of each run's own mean.
design::PatternRecipe percent_change(const Subject& subject) {
  design::PatternRecipe recipe{.runs = subject.runs,
                               .standardize = false,
                               .windows = split_by_length({0, subject.samples()}, 1)};
  for (const Range run : subject.runs) recipe.fixation.push_back(indices_in(run));
  return recipe;
}

}  // namespace

Study::Study(config::Settings checked, Index tile_bytes)
    : settings(std::move(checked)), subjects(open_subjects(settings.data, tile_bytes)) {
  std::set<std::string> names;
  for (const Subject& subject : subjects) {
    designs.push_back({read_timetable(settings, subject)});
    for (const auto& entry : designs.back().timetable.events) names.insert(entry.first);
    if (std::ssize(names) > most_conditions) {
      refuse("{}: brings the conditions to {}; the limit is {}",
             subject.paths(settings.trials.events).front().string(), names.size(), most_conditions);
    }
    if (settings.trials.percent_change) recipes.push_back(percent_change(subject));
  }
  conditions.assign(names.begin(), names.end());
  sums = sums_of(*this);
  for (Index subject = 0; subject < std::ssize(subjects); ++subject) make_plans(*this, subject);
  refuse_if_futile(*this);
}

std::string Study::name_of(Index sum) const {
  if (sum < contrasts()) return "contrast/" + wanted().contrasts[sum].name;
  std::string name = "condition-";
  for (const char letter : conditions[sum - contrasts()])
    name += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string(1, letter);
  return name;
}

double Study::bytes() const {
  Index held = 0;
  for (const Subject& subject : subjects) {
    held += (std::ssize(subject.runs) + 5) * (sums.rows() + 20) * (8 * contrasts() + 100) +
            40 * subject.samples();
  }
  return static_cast<double>(held);
}

stats::SignFlips Study::flips(Index subject, Index contrast) const {
  const auto& estimate = designs[subject].plans[contrast].estimate;
  return stats::contrast_flips(settings.seed, estimate ? std::ssize(estimate->blocks) : 0,
                               settings.draws);
}

Matrix Study::regressors(Index subject, Index run) const {
  return regressors_of(settings, subjects[subject], designs[subject].timetable, conditions, run);
}

stats::RunModels Study::models(Index subject) const {
  const Subject& own = subjects[subject];
  stats::RunModels all{.runs = own.runs};
  for (Index run = 0; run < std::ssize(own.runs); ++run) {
    const Index volumes = own.runs[run].size();
    const Matrix removed = own.cleaner ? own.cleaner->removed_from(run) : Matrix(volumes, 0);
    Matrix nuisance = Matrix::Ones(volumes, 1 + removed.cols());
    nuisance.rightCols(removed.cols()) = removed;
    all.models.emplace_back(regressors(subject, run), nuisance);
  }
  return all;
}

std::vector<std::string> Study::notes() const {
  const Subject& first = subjects.front();
  std::vector<std::string> lines{
      fmt::format("Subjects: {}; the first has {} volumes x {} voxels in {} run{}", subjects.size(),
                  first.samples(), first.voxels, first.runs.size(),
                  first.runs.size() > 1 ? "s" : ""),
      fmt::format("Conditions: {}", listed(conditions))};
  Index unlabelled = 0;
  Index late = 0;
  for (const Design& design : designs) {
    unlabelled += design.timetable.unlabelled;
    late += design.timetable.late;
  }
  if (unlabelled > 0) lines.push_back(fmt::format("Events without a condition: {}", unlabelled));
  if (late > 0) lines.push_back(fmt::format("Events after the end of their run: {}", late));
  for (Index contrast = 0; contrast < contrasts(); ++contrast) {
    const auto& estimate = designs.front().plans[contrast].estimate;
    if (!estimate || !tests(0, contrast)) continue;
    const Index draws = flips(0, contrast).count();
    lines.push_back(fmt::format(
        "{}: {} of {} runs, {} flips of {} blocks ({:.0f} effective); the smallest possible p is "
        "{:.3g}",
        name_of(contrast), (estimate->weights.colwise().norm().array() > 0).count(),
        first.runs.size(), draws, estimate->blocks.size(), estimate->effective_blocks,
        1 / static_cast<double>(1 + draws)));
  }
  for (const std::string& fault : faults_of(*this)) lines.push_back(fault);
  return lines;
}

}  // namespace gyrus::analysis::contrast
