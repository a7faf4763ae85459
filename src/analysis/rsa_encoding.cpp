#include "rsa_encoding.hpp"

#include <utility>

#include "gyrus/ridge/leave_one_out.hpp"
#include "rsa_matrices.hpp"

namespace gyrus::analysis::similarity {
namespace {

using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

/// Pearson's, column by column.
Row correlations(const Eigen::Ref<const Tile>& first, const Eigen::Ref<const Tile>& second) {
  Row x = Row::Zero(first.cols());
  Row y = x, xx = x, yy = x, xy = x, a = x, b = x;
  for (Index row = 1; row < first.rows(); ++row) {
    // Less the first row, so that a constant column is exactly 0.
    a = (first.row(row) - first.row(0)).cast<double>();
    b = (second.row(row) - second.row(0)).cast<double>();
    x += a;
    y += b;
    xx += a * a;
    yy += b * b;
    xy += a * b;
  }
  const auto count = static_cast<double>(first.rows());
  return (xy - x * y / count) / ((xx - x * x / count) * (yy - y * y / count)).sqrt();
}

double mean_of_numbers(const Eigen::Ref<const Array>& values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    sum += std::isnan(value) ? 0 : value;
    count += std::isnan(value) ? 0 : 1;
  }
  return sum / count;
}

/// One layer's predictions of one subject's region, as its pieces come in.
struct RegionFit {
  RegionFit(Index test_items, Index voxels)
      : products(test_items), r2(Array::Constant(voxels, NAN)), r(r2) {}

  void add(Range voxels, const Piece& piece, const ridge::LeaveOneOut::Fit& fit) {
    const Index count = voxels.size();
    const Index items = fit.predictions.rows();
    r2.segment(voxels.begin, count) =
        piece.means.isNaN().select(NAN, 1 - fit.error.head(count).cast<double>() / piece.squares);
    r.segment(voxels.begin, count) =
        correlations(fit.predictions.leftCols(count), piece.centred.bottomLeftCorner(items, count));
    Indices usable = indices_in({0, count});
    std::erase_if(usable, [&](Index voxel) { return std::isnan(piece.means[voxel]); });
    Matrix patterns(usable.size(), items);
    for (Index item = 0; item < items; ++item) {
      for (Index i = 0; i < patterns.rows(); ++i)
        patterns(i, item) = fit.predictions(item, usable[i]) + piece.means[usable[i]];
    }
    products.add(patterns);
  }

  rsa::Products products;
  Array r2, r;
};

void add_group_means(Matrix& scores, Index subjects, Index regions) {
  for (Index region = 0; subjects > 1 && region < regions; ++region) {
    for (auto row : scores.rowwise())
      row[subjects * regions + region] =
          mean_of_numbers(Array(row(Eigen::seqN(region, subjects, regions))));
  }
}

}  // namespace

Predictions predict(const Study& study, engine::Records& records, compute::Device& device,
                    std::vector<Matrix> kernels, Range regions) {
  const Index layers = std::ssize(kernels);
  std::map<Index, ridge::LeaveOneOut> ridges;
  for (Index layer = 0; layer < layers; ++layer) {
    if (kernels[layer].size() == 0) continue;
    ridges.try_emplace(layer, device, std::exchange(kernels[layer], {}),
                       std::ssize(study.items.training), study.settings.search.alphas);
  }

  const Matrix scores(layers, study.reported() * regions.size());
  Predictions found{{}, scores, scores};
  std::vector<std::vector<rsa::Rdm>> matrices(layers);
  for (Index target = 0; target < study.subjects() * regions.size(); ++target) {
    const Index subject = target / regions.size();
    const Index region = regions.begin + target % regions.size();
    const Index voxels = study.measured->voxels(subject, region);
    std::vector fits(layers, RegionFit(std::ssize(study.items.test), voxels));
    for (const Range some : pieces_of(ridges.empty() ? 0 : voxels)) {
      const Piece piece = read_piece(study, records, subject, region, some);
      for (auto& [layer, ridge] : ridges) fits[layer].add(some, piece, ridge.fit(piece.centred));
    }
    Tile& voxel_r = found.voxel_r.emplace_back(layers, study.options.voxel_scores ? voxels : 0);
    for (Index layer = 0; layer < layers; ++layer) {
      matrices[layer].push_back(fits[layer].products.distances(study.measured->distance));
      found.training_r2(layer, target) = mean_of_numbers(fits[layer].r2);
      found.test_r(layer, target) = mean_of_numbers(fits[layer].r);
      voxel_r.row(layer) = fits[layer].r.head(voxel_r.cols()).cast<float>();
    }
  }
  for (std::vector<rsa::Rdm>& own : matrices)
    found.matrices.emplace_back(std::move(own), regions.size(), study.measure);
  add_group_means(found.training_r2, study.subjects(), regions.size());
  add_group_means(found.test_r, study.subjects(), regions.size());
  return found;
}

}  // namespace gyrus::analysis::similarity
