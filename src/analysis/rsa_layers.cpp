#include "rsa_layers.hpp"

#include "gyrus/core/error.hpp"
#include "gyrus/core/linalg.hpp"
#include "gyrus/design/features.hpp"
#include "gyrus/design/projection.hpp"

namespace gyrus::analysis::similarity {
namespace {

/// 0 if the layer is used as it is.
Index projected_width(const Layer& layer, const config::Rsa& rsa, const Items& items) {
  if (!rsa.projection) return 0;
  const Index width =
      *rsa.projection > 0 ? *rsa.projection : design::lemma_dimensions(items.count());
  return width < layer.width ? width : 0;
}

/// Features are centred, and perhaps scaled, by the training items alone.
class KernelSum {
 public:
  KernelSum(const Layer& layer, const config::Settings& settings, const Items& items)
      : items_(items),
        standardize_(settings.standardize),
        projected_(Matrix::Zero(items.count(), projected_width(layer, *settings.rsa, items))),
        projection_(settings.seed, layer.width, projected_.cols()),
        sum_(Matrix::Zero(items.count(), items.count())) {}

  void add(Range features, const Matrix& values) {
    const Matrix by_item = values.transpose();
    projected_.size() > 0 ? projection_.add(features, by_item, projected_) : add_columns(by_item);
  }

  Matrix finish() {
    for (const Range some : split_by_length({0, projected_.cols()}, 1024))
      add_columns(projected_.middleCols(some.begin, some.size()));
    const Indices order = items_.training_then_test();
    return sum_(order, order);
  }

 private:
  void add_columns(const MatrixRef& by_item) {
    sum_ += kernel(design::centred_by_rows(by_item, items_.training, standardize_));
  }

  const Items& items_;
  bool standardize_;
  Matrix projected_;
  design::SparseProjection projection_;
  Matrix sum_;
};

}  // namespace

Digest digest(const Layer& layer, const config::Settings& settings, const Items& items,
              Wanted wanted) {
  if (layer.matrix) return {wanted.matrix ? layer.matrix() : rsa::Rdm()};
  rsa::Products products(items.count());
  std::optional<KernelSum> kernel;
  if (wanted.kernel) kernel.emplace(layer, settings, items);
  layer.stream([&](Range features, const Matrix& values) {
    if (wanted.matrix) products.add(values);
    if (kernel) kernel->add(features, values);
  });
  return {wanted.matrix ? products.distances(layer.distance) : rsa::Rdm(),
          kernel ? kernel->finish() : Matrix()};
}

void check_layer(const Layer& layer, const config::Settings& settings, const Items& items) {
  if (layer.matrix) return (void)layer.matrix();
  // Squared distances must stay within single precision.
  constexpr double limit = 1e15;
  const Index base = items.is_split() ? items.training.front() : 0;
  Array least = Array::Constant(items.count(), INFINITY);
  Array most = -least;
  Array departure = Array::Zero(items.count());
  layer.stream([&](Range features, const Matrix& values) {
    for (Index item = 0; item < items.count(); ++item) {
      const auto own = values.col(item).array();
      if (!std::isfinite(own.sum()) || own.abs().maxCoeff() > limit) {
        Index at = 0;
        while (std::abs(own[at]) <= limit) ++at;
        refuse("{} has {} for the item '{}', in column {}; values must be within {:g}", layer.title,
               std::isnan(own[at]) ? "NaN" : fmt::format("{:g}", own[at]), items.names()[item],
               features.begin + at + 1, limit);
      }
      least[item] = std::min(least[item], own.minCoeff());
      most[item] = std::max(most[item], own.maxCoeff());
      departure[item] =
          std::max(departure[item], (own - values.col(base).array()).abs().maxCoeff());
    }
  });
  if (departure.maxCoeff() < 1 / limit)
    refuse("{} has no variance: it is the same for all items", layer.title);
  if (settings.rsa->encoding && departure(items.training).maxCoeff() < 1 / limit)
    refuse("{} has no variance over the training items", layer.title);
  if (Index item = 0; settings.rsa->classical && layer.distance == rsa::Distance::correlation &&
                      (most - least).minCoeff(&item) == 0) {
    refuse(
        "{} has no variance over its units for the item '{}', so that has no correlation; set "
        "rsa.model_distance = \"euclidean\"",
        layer.title, items.names()[item]);
  }
}

LayerCost cost_of(const Layer& layer, const config::Settings& settings, const Items& items) {
  const config::Rsa& rsa = *settings.rsa;
  const auto count = static_cast<double>(items.count());
  const auto width = static_cast<double>(layer.width);
  const auto projected = static_cast<double>(projected_width(layer, rsa, items));
  const double reading = 1e6 + 100 * count * (width + count);
  const double product = 2 * count * count;  // per feature, in double precision
  double work = reading + (rsa.classical ? product * width : 0);
  if (rsa.encoding) work += (product + 200 * count) * (projected > 0 ? projected : width);
  if (projected > 0) work += 20 * count * projected * std::sqrt(width);
  return {1.5 * reading, work, layer.bytes + 8 * count * (projected + 6 * count)};
}

}  // namespace gyrus::analysis::similarity
