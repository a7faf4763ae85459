#include "gyrus/fit/final_fit.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "gyrus/fit/ridge_system.hpp"
#include "held_out.hpp"

namespace gyrus::fit {
namespace {

/// One voxel of one model.
struct Task {
  Index model;
  Index setting;
  Index voxel;
  const ridge::Member* member;
  Index column;  ///< of the model's measures
};

/// Each family's tasks, by model and then by setting. Sets `counts` to the tasks of each model.
std::vector<std::vector<Task>> list_tasks(const ridge::Batch& batch,
                                          const std::vector<Settings>& chosen, Index candidates,
                                          Index alphas, Indices& counts) {
  struct Owner {
    Index family = -1;
    const ridge::Member* member = nullptr;
  };
  std::vector<Owner> owners(chosen.size() * candidates);
  for (Index family = 0; family < std::ssize(batch.families); ++family) {
    for (const ridge::Member& member : batch.families[family].members) {
      owners[member.model * candidates + member.candidate] = {family, &member};
    }
  }
  std::vector<std::vector<Task>> tasks(batch.families.size());
  for (Index model = 0; model < std::ssize(chosen); ++model) {
    const Settings& settings = chosen[model];
    Indices voxels = indices_in({0, std::ssize(settings)});
    std::ranges::stable_sort(voxels, {}, [&](Index voxel) { return settings[voxel]; });
    Index& count = counts.emplace_back(0);
    for (const Index voxel : voxels) {
      if (settings[voxel] < 0) continue;
      const Owner& owner = owners[model * candidates + settings[voxel] / alphas];
      if (owner.member == nullptr) continue;
      tasks[owner.family].push_back({model, settings[voxel], voxel, owner.member, count++});
    }
  }
  return tasks;
}

/// The stretches of `tasks` over which `key` stays the same.
template <typename Key>
std::vector<Range> stretches_by(std::span<const Task> tasks, Key key) {
  std::vector<Range> stretches;
  for (Index i = 0; i < std::ssize(tasks); ++i) {
    if (i == 0 || tasks[i].*key != tasks[i - 1].*key) stretches.push_back({i, i});
    ++stretches.back().end;
  }
  return stretches;
}

}  // namespace

Measures::Measures(const Extras& extras, Index model, Index bands, Index columns, Index held_out) {
  const auto after = [](Range before, Index size) { return Range{before.end, before.end + size}; };
  const bool full = model == 0;
  part_errors = after({0, correlation + 1}, std::ssize(extras.parts));
  part_totals = after(part_errors, full ? part_errors.size() : 0);
  shares = after(part_totals, full && extras.shares ? bands : 0);
  weights = after(shares, full && extras.weights ? columns : 0);
  predictions = after(weights, full && extras.predictions ? held_out : 0);
}

class FinalFit::FamilyFit {
 public:
  FamilyFit(const FinalFit& owner, const ridge::Family& family)
      : owner_(owner), family_(family), spectrum_(owner.training_.decompose(family, *owner.host_)) {
    const auto& bands = owner.problem_.features.bands;
    for (Index band = 0; band < std::ssize(bands); ++band) {
      band_of_.resize(bands[band].end, band);
    }
    if (family.members.front().model != 0 || !owner.extras_.shares) return;
    for (Index part = 0; part < std::ssize(family.core); ++part) {
      core_terms_.push_back(owner.training_.held_out_term(family, spectrum_, part));
    }
    if (owner.extras_.weights) {
      core_coefficients_ = owner.training_.core_coefficients(family, spectrum_);
    }
  }

  void fit(std::span<const Task> tasks, const Tile& responses, const Matrix& sums,
           const HeldOutResponses& held_out, Solver& solver, std::vector<Eigen::MatrixXf>& out) {
    Indices voxels;
    Indices place(responses.cols(), -1);
    for (const Task& task : tasks) place[task.voxel] = 0;
    for (Index voxel = 0; voxel < responses.cols(); ++voxel) {
      if (place[voxel] < 0) continue;
      place[voxel] = std::ssize(voxels);
      voxels.push_back(voxel);
    }
    const Matrix projected =
        family_.uses_sums
            ? spectrum_.basis.transpose() * Matrix(sums(Eigen::all, voxels))
            : project(spectrum_.basis, responses, owner_.training_.split().fit, voxels);

    constexpr Index voxels_at_once = 256;
    for (const Range of_model : stretches_by(tasks, &Task::model)) {
      for (const Range part : split_by_length(of_model, voxels_at_once)) {
        const auto some = tasks.subspan(part.begin, part.size());
        Matrix given(projected.rows(), part.size());
        for (Index i = 0; i < part.size(); ++i) given.col(i) = projected.col(place[some[i].voxel]);
        Matrix solved(given.rows(), given.cols());
        for (const Range alike : stretches_by(some, &Task::setting)) {
          solver.solve(system_for(some[alike.begin]), given.middleCols(alike.begin, alike.size()),
                       solved.middleCols(alike.begin, alike.size()));
        }
        measure(some, solved, held_out, out[some[0].model]);
      }
    }
  }

 private:
  const RidgeSystem& system_for(const Task& task) {
    const std::vector<double>& alphas = owner_.fold_.alphas();
    const double alpha = alphas[task.setting % std::ssize(alphas)];
    return systems_
        .try_emplace({task.model, task.setting}, spectrum_, alpha / task.member->core_scale,
                     task.member->border_weights / alpha)
        .first->second;
  }

  /// The tasks are of one model, and their columns in `out` need not be adjacent.
  void measure(std::span<const Task> tasks, const Matrix& solved, const HeldOutResponses& held_out,
               Eigen::MatrixXf& out) const {
    const Measures rows(owner_.extras_, tasks[0].model, owner_.fold_.band_scales().size(),
                        std::ssize(band_of_), spectrum_.held_out.rows());
    Matrix predicted = spectrum_.held_out * solved;
    for (Index i = 0; i < solved.cols(); ++i) {
      held_out.measure(tasks[i].voxel, predicted.col(i), owner_.extras_, rows,
                       out.col(tasks[i].column));
    }
    if (rows.shares.empty()) return;

    for (Index i = 0; i < solved.cols(); ++i) {
      predicted.col(i) = 2 * held_out.of(tasks[i].voxel) - predicted.col(i);
    }
    const Matrix shares = band_shares(solved, predicted);
    const Matrix weights = rows.weights.empty() ? Matrix(0, solved.cols()) : column_weights(solved);
    for (Index i = 0; i < solved.cols(); ++i) {
      auto column = out.col(tasks[i].column);
      column.segment(rows.shares.begin, rows.shares.size()) = shares.col(i).cast<float>();
      column.segment(rows.weights.begin, rows.weights.size()) = weights.col(i).cast<float>();
    }
  }

  /// The explained sum of squares is prediction'(2y - prediction); each band gets its own term.
  [[nodiscard]] Matrix band_shares(const Matrix& solved, const Matrix& targets) const {
    Matrix shares = Matrix::Zero(owner_.fold_.band_scales().size(), solved.cols());
    for (Index part = 0; part < std::ssize(core_terms_); ++part) {
      const Matrix overlap = core_terms_[part].transpose() * targets;
      shares.row(owner_.fold_.atoms()[family_.core[part].atom].band) +=
          overlap.cwiseProduct(solved.topRows(spectrum_.rank())).colwise().sum();
    }
    const Matrix overlap = spectrum_.held_out.rightCols(spectrum_.border()).transpose() * targets;
    for (Index i = 0; i < spectrum_.border(); ++i) {
      shares.row(band_of_[family_.border[i]]) +=
          overlap.row(i).cwiseProduct(solved.row(spectrum_.rank() + i));
    }
    return shares;
  }

  [[nodiscard]] Matrix column_weights(const Matrix& solved) const {
    Matrix weights = Matrix::Zero(std::ssize(band_of_), solved.cols());
    weights(family_.core_columns, Eigen::all) =
        Matrix(core_coefficients_ * solved.topRows(spectrum_.rank()));
    weights(family_.border, Eigen::all) = solved.bottomRows(spectrum_.border());
    return Vector(owner_.fold_.band_scales()(band_of_)).asDiagonal() * weights;
  }

  const FinalFit& owner_;
  const ridge::Family& family_;
  ridge::Spectrum spectrum_;
  Indices band_of_;  ///< each column
  std::vector<Matrix> core_terms_;
  Matrix core_coefficients_;
  std::map<std::pair<Index, Index>, RidgeSystem> systems_;
};

FinalFit::FinalFit(const ridge::Problem& problem, const ridge::Fold& fold,
                   const ridge::Batch& batch, Extras extras)
    : problem_(problem),
      fold_(fold),
      batch_(batch),
      extras_(std::move(extras)),
      training_(fold, batch, fold.split().outer),
      summed_features_(training_.fit_rows(batch.summed_columns)),
      families_(batch.families.size()) {}

FinalFit::~FinalFit() = default;

std::vector<Eigen::MatrixXf> FinalFit::fit(const Tile& responses,
                                           const std::vector<Settings>& chosen, Solver& solver) {
  Indices counts;
  const auto tasks =
      list_tasks(batch_, chosen, problem_.candidates.rows(), problem_.alpha_count(), counts);
  const design::Split& split = training_.split();
  std::vector<Eigen::MatrixXf> measures;
  for (Index model = 0; model < std::ssize(chosen); ++model) {
    const Measures rows(extras_, model, problem_.candidates.cols(), fold_.features().cols(),
                        std::ssize(split.held_out));
    measures.emplace_back(rows.rows(), counts[model]);
  }

  const HeldOutResponses held_out(responses, split);
  const Matrix sums = summed_features_.size() == 0 ? Matrix(0, responses.cols())
                                                   : project(summed_features_, responses, split.fit,
                                                             indices_in({0, responses.cols()}));
  for (Index family = 0; family < std::ssize(tasks); ++family) {
    if (tasks[family].empty()) continue;
    std::unique_ptr<FamilyFit>& fitter = families_[family];
    if (!fitter) fitter = std::make_unique<FamilyFit>(*this, batch_.families[family]);
    fitter->fit(tasks[family], responses, sums, held_out, solver, measures);
  }
  return measures;
}

}  // namespace gyrus::fit
