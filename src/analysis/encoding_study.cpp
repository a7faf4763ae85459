#include "encoding_study.hpp"

#include <algorithm>
#include <map>

#include "bands.hpp"
#include "gyrus/core/error.hpp"
#include "sampling.hpp"

namespace gyrus::analysis::encoding {
namespace {

/// A setting's number and a form's row are 24-bit integers in single precision.
constexpr Index most_settings = 16'000'000;

Matrix candidates_of(const config::Settings& settings) {
  const config::Search& search = settings.search;
  const Index bands = std::ssize(settings.bands);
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
        settings.file.string(), cohort.column_labels[largest], cohort.column_labels[column]);
  }
}

Test make_test(const Cohort& cohort, Indices columns) {
  const stats::Contrast contrast(cohort.problem.features, columns, cohort.sampling);
  return {std::move(columns), contrast.effective_blocks(), contrast.others_rank(), contrast.width(),
          !contrast.removes_all_others()};
}

void complete(Cohort& cohort, const config::Settings& settings,
              const std::vector<Subject>& subjects, const compute::Grain& grain) {
  const Subject& first = subjects[cohort.subjects.front()];
  Bands bands = read_bands(settings, first);
  ridge::Problem& problem = cohort.problem;
  problem.models.emplace_back();
  for (const config::Unique& unique : settings.uniques) {
    problem.models.push_back(columns_of(settings, bands, unique));
  }
  cohort.column_labels = column_labels(settings, bands);
  problem.features = std::move(bands.features);
  check_feature_scales(settings, cohort);
  problem.folds = make_folds(settings, first);
  problem.candidates = candidates_of(settings);
  problem.alphas.assign(settings.search.alphas.rbegin(), settings.search.alphas.rend());
  problem.unit_variance = settings.standardize;
  // Where the user gives the numbers, they apply to the features as documented.
  problem.balance_bands = settings.search.candidates.empty() && settings.search.alphas.empty();
  if (problem.settings() > most_settings / std::ssize(problem.models)) {
    refuse("{}: {} models x {} candidates x {} penalties pass the limit of {}",
           settings.file.string(), problem.models.size(), problem.candidates.rows(),
           problem.alpha_count(), most_settings);
  }

  Index voxels = 0;
  for (const Index subject : cohort.subjects) voxels += subjects[subject].voxels;
  cohort.plan = ridge::make_plan(problem, voxels, grain.form_width);
  if (settings.draws == 0) return;

  cohort.sampling = make_sampling(settings.data, first, problem.features.values);
  cohort.flips = stats::SignFlips(settings.seed, cohort.sampling.blocks.count(), settings.draws);
  cohort.tests.push_back(make_test(cohort, indices_in({0, problem.features.values.cols()})));
  for (std::size_t model = 1; model < problem.models.size(); ++model) {
    cohort.tests.push_back(make_test(cohort, problem.models[model]));
  }
}

}  // namespace

bool Cohort::needs_gains() const {
  return std::ranges::any_of(tests,
                             [](const Test& test) { return test.possible() && test.needs_gain; });
}

Study::Study(config::Settings checked, std::shared_ptr<compute::Device> on)
    : settings(std::move(checked)),
      device(std::move(on)),
      subjects(open_subjects(settings.data, device->grain().tile_bytes)) {
  try {
    solver = fit::Solver(settings.petsc_options).description();
  } catch (const InputError& error) {
    refuse("{}: {}", settings.file.string(), error.what());
  }
  using Design = std::pair<std::vector<std::filesystem::path>, std::vector<Range>>;
  std::map<Design, Index> numbers;
  for (Index subject = 0; subject < std::ssize(subjects); ++subject) {
    const Design design{design_files(settings, subjects[subject].id), subjects[subject].runs};
    const auto [entry, is_new] = numbers.try_emplace(design, std::ssize(cohorts));
    if (is_new) cohorts.emplace_back();
    cohorts[entry->second].subjects.push_back(subject);
    cohort_numbers.push_back(entry->second);
  }
  cohort_numbers.push_back(0);
  for (Cohort& cohort : cohorts) complete(cohort, settings, subjects, device->grain());
}

std::string Study::map_name(Index map) const {
  return map == 0 ? "full" : "unique/" + settings.uniques[map - 1].name;
}

Range Study::strands_after_search(Index subject, Range tile) const {
  return settings.search.shared || subject == group() ? Range{} : subjects[subject].strand_of(tile);
}

}  // namespace gyrus::analysis::encoding
