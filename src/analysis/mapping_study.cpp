#include "mapping_study.hpp"

#include <algorithm>

#include "cleaning.hpp"
#include "gyrus/core/error.hpp"

namespace gyrus::analysis::mapping {
namespace {

/// A setting's number and a form's row are 24-bit integers in single precision.
constexpr Index most_settings = 16'000'000;

Matrix candidates_of(const config::Settings& settings, const Outline& outline) {
  const config::Search& search = settings.search;
  const Index bands = std::ssize(outline.bands);
  if (outline.alternatives) return Matrix::Identity(bands, bands);
  if (search.candidates.empty())
    return ridge::draw_candidates(search.candidate_count, bands, settings.seed);
  Matrix candidates(search.candidates.size(), bands);
  for (Index row = 0; row < candidates.rows(); ++row) {
    candidates.row(row) = RowVector::Map(search.candidates[row].data(), bands);
  }
  return candidates;
}

/// A decomposition loses a column far smaller than another, which is harmless only if the least
/// penalty would erase it too. The default penalties always do.
void check_feature_scales(const config::Settings& settings, const Cohort& cohort) {
  if (settings.standardize || settings.search.alphas.empty()) return;
  const Matrix& values = cohort.problem.features.values;
  const RowVector squares = design::centred_by_rows(values, indices_in({0, values.rows()}), false)
                                .colwise()
                                .squaredNorm();
  Index largest = 0;
  const double lost = 1e-12 * squares.maxCoeff(&largest);
  for (Index column = 0; column < squares.size(); ++column) {
    if (squares[column] >= lost || squares[column] < 1e-3 * settings.search.alphas.front())
      continue;
    refuse(
        "{}: feature {} is over a million times as large as {}; rescale them, or set "
        "preprocess.standardize = true",
        settings.file.string(), cohort.column_labels[largest % std::ssize(cohort.column_labels)],
        cohort.column_labels[column % std::ssize(cohort.column_labels)]);
  }
}

Test make_test(const Cohort& cohort, Indices columns, const Matrix& removed) {
  const stats::Contrast contrast(cohort.problem.features, columns, cohort.sampling);
  return {std::move(columns), contrast.effective_blocks(removed),
          contrast.others().cols() + removed.cols(), contrast.width(),
          !contrast.removes_all_others()};
}

void complete(Cohort& cohort, const Study& study, Design design) {
  const config::Settings& settings = study.settings;
  ridge::Problem& problem = cohort.problem;
  problem.models = std::move(design.lacking);
  problem.models.emplace(problem.models.begin());
  cohort.column_labels = std::move(design.column_labels);
  problem.features = std::move(design.features);
  check_feature_scales(settings, cohort);
  problem.folds = std::move(design.folds);
  problem.candidates = candidates_of(settings, study.outline);
  problem.alphas.assign(settings.search.alphas.rbegin(), settings.search.alphas.rend());
  problem.unit_variance = settings.standardize;
  // Where the user gives the numbers, they apply to the features as documented.
  problem.balance_bands = settings.search.candidates.empty() && settings.search.alphas.empty();
  if (problem.settings() > most_settings / std::ssize(problem.models)) {
    refuse("{}: {} models x {} candidates x {} penalties pass the limit of {}",
           settings.file.string(), problem.models.size(), problem.candidates.rows(),
           problem.alpha_count(), most_settings);
  }

  cohort.plan =
      ridge::make_plan(problem, study.voxels_of(cohort), study.device->grain().form_width);
  cohort.error_groups = std::move(design.items);
  cohort.items = std::ssize(cohort.error_groups);
  if (settings.draws == 0) return;

  cohort.sampling = std::move(design.sampling);
  cohort.flips = stats::SignFlips(settings.seed, cohort.sampling.blocks.count(), settings.draws);
  const Matrix removed = study.removed_from(cohort.subjects.front());
  cohort.tests.push_back(
      make_test(cohort, indices_in({0, problem.features.values.cols()}), removed));
  for (std::size_t model = 1; model < problem.models.size(); ++model) {
    cohort.tests.push_back(make_test(cohort, problem.models[model], removed));
  }
  if (!study.tests_gains()) return;
  const stats::Blocks& blocks = cohort.sampling.blocks;
  for (Index block = 0; block < blocks.count(); ++block) {
    Indices& samples = cohort.error_groups.emplace_back();
    for (const Index row : blocks.rows_of(block)) samples.push_back(blocks.order[row]);
  }
}

}  // namespace

Study::Study(config::Settings checked, std::shared_ptr<compute::Device> on,
             std::vector<Subject> opened, Outline wanted,
             const std::function<Design(Index subject)>& design_of)
    : settings(std::move(checked)),
      device(std::move(on)),
      subjects(std::move(opened)),
      outline(std::move(wanted)),
      cohorts(std::ranges::max(outline.cohorts) + 1),
      alike(commonest(outline.designs.empty() ? outline.cohorts : outline.designs)),
      space(subjects, alike.front()) {
  try {
    solver = fit::Solver(settings.petsc_options).description();
  } catch (const InputError& error) {
    refuse("{}: {}", settings.file.string(), error.what());
  }
  for (Index subject = 0; subject < group(); ++subject)
    cohorts[outline.cohorts[subject]].subjects.push_back(subject);
  for (Cohort& cohort : cohorts) complete(cohort, *this, design_of(cohort.subjects.front()));
}

bool Study::tests_group() const {
  return has_group() && settings.draws > 0 && 2 * std::ssize(alike) > group();
}

std::vector<Subject> Study::members_of(Index subject) const {
  std::vector<Subject> members;
  for (const Index each : subject == group() ? alike : Indices{subject})
    members.push_back(subjects[each]);
  return members;
}

Matrix Study::removed_from(Index subject) const {
  return removed_regressors(members_of(subject));
}

Index Study::voxels_of(const Cohort& cohort) const {
  Index voxels = 0;
  for (const Index subject : cohort.subjects) voxels += subjects[subject].voxels;
  return voxels;
}

Range Study::strands_after_search(Index subject, Range tile) const {
  return settings.search.shared || subject == group() ? Range{} : subjects[subject].strand_of(tile);
}

}  // namespace gyrus::analysis::mapping
