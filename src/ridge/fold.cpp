#include "gyrus/ridge/fold.hpp"

#include "gyrus/core/linalg.hpp"

namespace gyrus::ridge {

Fold::Fold(const Problem& problem, const Plan& plan, Index number)
    : split_(problem.folds[number]),
      atoms_(plan.atoms),
      features_(design::centred_by_rows(problem.features, split_.outer.fit, problem.unit_variance)),
      band_scales_(Vector::Ones(problem.candidates.cols())),
      alphas_(problem.alphas),
      kernels_(plan.atoms.size()) {
  if (!problem.balance_bands && !alphas_.empty()) return;
  Matrix training = features_(split_.outer.fit, Eigen::all);
  for (Index band = 0; band < band_scales_.size(); ++band) {
    const Range columns = problem.features.bands[band];
    auto own = training.middleCols(columns.begin, columns.size());
    const double mean_square = own.squaredNorm() / static_cast<double>(own.rows());
    if (problem.balance_bands && mean_square > 0) band_scales_[band] = 1 / std::sqrt(mean_square);
    features_.middleCols(columns.begin, columns.size()) *= band_scales_[band];
    own *= band_scales_[band] * std::sqrt(problem.candidates.col(band).mean());
  }
  if (alphas_.empty()) {
    const bool tall = training.cols() < training.rows();
    alphas_ = alphas_for_spectrum(eigenvalues(tall ? gram(training) : kernel(training)));
  }
}

const Matrix& Fold::kernel_of(Index atom) const {
  LazyKernel& lazy = kernels_[atom];
  std::call_once(lazy.made,
                 [&] { lazy.value = kernel(features_(Eigen::all, atoms_[atom].columns)); });
  return lazy.value;
}

}  // namespace gyrus::ridge
