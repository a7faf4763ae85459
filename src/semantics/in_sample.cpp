#include "gyrus/semantics/in_sample.hpp"

#include "gyrus/core/linalg.hpp"
#include "gyrus/design/features.hpp"

namespace gyrus::semantics {

InSampleFit::InSampleFit(const Matrix& features)
    : axes_(
          principal_axes(design::centred_by_rows(features, indices_in({0, features.rows()}), true))
              .vectors) {}

double InSampleFit::r2(const Matrix& products, const Indices& rows) const {
  const Matrix own = products(rows, rows);
  const double total = own.trace() - own.sum() / static_cast<double>(own.rows());
  return (own * axes_).cwiseProduct(axes_).sum() / total;
}

double InSampleFit::chance() const {
  return static_cast<double>(axes_.cols()) / static_cast<double>(axes_.rows() - 1);
}

}  // namespace gyrus::semantics
