#include "sampling.hpp"

#include <algorithm>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/io/table.hpp"

namespace gyrus::analysis {
namespace {

/// About how long BOLD noise stays correlated.
constexpr double gap_seconds = 10;
constexpr Index fewest_stimuli = 12;
/// Outer x inner x samples: each split lists its rows.
constexpr double most_fold_rows = 2e8;

/// Every column is on or off, and no two are on at once.
bool are_indicators(const Matrix& features) {
  const Matrix above = features.rowwise() - features.colwise().minCoeff();
  const Matrix below = features.rowwise() - features.colwise().maxCoeff();
  return (above.array() == 0 || below.array() == 0).all() &&
         ((above.array() > 0).rowwise().count() <= 1).all();
}

/// Trials with the same features are repeats of a stimulus, unless the features only name
/// conditions: then the rows are few, or each has an indicator of its own.
Indices infer_stimuli(const Matrix& features) {
  std::vector<std::vector<double>> rows;
  for (const auto& row : features.rowwise()) rows.emplace_back(row.begin(), row.end());
  const Indices stimuli = number_distinct(rows);
  const bool conditions =
      std::ranges::max(stimuli) + 1 < fewest_stimuli || are_indicators(features);
  return conditions ? indices_in({0, features.rows()}) : stimuli;
}

/// Per run, the first with the same features. Whatever they miss of that film's response repeats
/// too.
Indices first_showings(const std::vector<Range>& runs, const Matrix& features) {
  const auto rows = [&](Range run) { return features.middleRows(run.begin, run.size()).array(); };
  const Eigen::ArrayXd rounding =
      1e-6 * (features.colwise().maxCoeff() - features.colwise().minCoeff()).transpose();
  Indices firsts;
  for (const Range run : runs) {
    const auto is_same = [&](Range other) {
      return other.size() == run.size() &&
             ((rows(run) - rows(other)).abs().rowwise() - rounding.transpose() <= 0).all();
    };
    firsts.push_back(std::ranges::find_if(runs, is_same) - runs.begin());
  }
  return firsts;
}

}  // namespace

Index gap_for(const config::Settings& settings, const config::FoldRule& rule) {
  if (settings.cv.gap) return *settings.cv.gap;
  if (!settings.data.tr || !rule.count) return 0;
  // With delays, samples that far apart also share feature values.
  Index spread = 0;
  for (const config::Band& band : settings.bands) {
    spread = std::max(spread, std::ranges::max(band.delays) - std::ranges::min(band.delays));
  }
  return std::max(spread, static_cast<Index>(std::ceil(gap_seconds / *settings.data.tr)));
}

void check_fold_rows(const config::Settings& settings, Index outer, Index inner, Index samples) {
  if (static_cast<double>(outer) * static_cast<double>(inner) * static_cast<double>(samples) >
      most_fold_rows) {
    refuse("{}: {} outer x {} inner folds x {} samples pass the limit of {:.0f}",
           settings.file.string(), outer, inner, samples, most_fold_rows);
  }
}

std::vector<design::NestedSplit> make_folds(const config::Settings& settings,
                                            const Subject& subject) {
  const config::CrossValidation& cv = settings.cv;
  const std::string file = settings.file;
  const Index runs = std::ssize(subject.runs);
  const Index outer = cv.outer.count.value_or(runs);
  const Index inner = cv.inner.count.value_or(runs);
  check_fold_rows(settings, outer, inner, subject.samples());
  const auto check = [&](const design::Split& split, const char* key,
                         const config::FoldRule& rule) {
    if (!split.held_out.empty() && split.fit.size() >= 2) return;
    refuse(
        "{}: {} = {} with a gap of {} leaves a fold with no samples to {}: subject {} has {} in {} "
        "{}",
        file, key, rule.count ? std::to_string(*rule.count) : "\"runs\"", gap_for(settings, rule),
        split.held_out.empty() ? "hold out" : "train on", subject.id, subject.samples(), runs,
        runs == 1 ? "run" : "runs");
  };
  if (std::ssize(cv.test_runs) >= runs ||
      std::ranges::any_of(cv.test_runs, [&](Index run) { return run >= runs; })) {
    refuse("{}: cv.test_runs must name some, but not all, of subject {}'s runs, 1 to {}", file,
           subject.id, runs);
  }
  const design::SplitRule inner_rule{cv.inner.count, gap_for(settings, cv.inner)};
  std::vector<design::NestedSplit> folds =
      cv.test_runs.empty()
          ? design::make_nested_splits(subject.runs, {cv.outer.count, gap_for(settings, cv.outer)},
                                       inner_rule, subject.censored())
          : std::vector{
                design::split_by_runs(subject.runs, cv.test_runs, inner_rule, subject.censored())};
  for (const design::NestedSplit& fold : folds) check(fold.outer, "cv.outer", cv.outer);
  for (const design::NestedSplit& fold : folds) {
    for (const design::Split& split : fold.inner) check(split, "cv.inner", cv.inner);
  }
  return folds;
}

std::vector<std::string> read_items(const config::Data& data, const Subject& subject) {
  const std::filesystem::path file = data.samples.value().for_subject(subject.id);
  std::vector<std::string> items = io::read_text_column(file, data.item);
  if (std::ssize(items) != subject.samples()) {
    refuse("{}: has {} rows, but subject {} has {} samples", file.string(), items.size(),
           subject.id, subject.samples());
  }
  return items;
}

stats::Sampling make_sampling(const config::Data& data, const Subject& subject,
                              const Matrix& features) {
  if (data.tr)
    return {subject.runs, data.tr,
            stats::time_blocks(subject.runs, first_showings(subject.runs, features))};
  if (!data.samples) return {subject.runs, {}, stats::trial_blocks(infer_stimuli(features))};
  return {subject.runs, {}, stats::trial_blocks(number_distinct(read_items(data, subject)))};
}

}  // namespace gyrus::analysis
