#include "gyrus/ridge/leave_one_out.hpp"

#include <Eigen/Cholesky>

#include "gyrus/core/random.hpp"
#include "support/properties.hpp"

namespace gyrus::ridge {
namespace {

using test::draw;

/// Ridge with an intercept on these rows, predicting all rows.
Matrix direct(const Matrix& x, const Matrix& y, const Indices& rows, double alpha) {
  const Matrix centred = x.rowwise() - x(rows, Eigen::all).colwise().mean();
  const RowVector mean = y(rows, Eigen::all).colwise().mean();
  const Matrix own = centred(rows, Eigen::all);
  const Matrix system = gram(own) + alpha * Matrix::Identity(x.cols(), x.cols());
  const Matrix sums = own.transpose() * (y(rows, Eigen::all).rowwise() - mean);
  const Matrix predictions = centred * system.ldlt().solve(sums);
  return predictions.rowwise() + mean;
}

TEST(LeaveOneOut, EqualsLeavingEachSampleOut) {
  const auto device = compute::make_cpu_device();
  test::expect_always(
      [&] {
        const Index training = draw(4, 28);
        const Index features = draw(1, 40);
        const double decay = static_cast<double>(draw(0, 3)) / 2;
        constexpr Index held_out = 3;
        constexpr Index voxels = 64;
        RandomStream random(draw(0, 1000), "case");
        const auto normal = [&](Index rows, Index columns) -> Matrix {
          return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
        };
        Matrix x = normal(training + held_out, features) *
                   Array::LinSpaced(features, 1, features).pow(-decay).matrix().asDiagonal();
        Matrix y = x * normal(features, voxels) * Vector::LinSpaced(voxels, 0, 3).asDiagonal() +
                   normal(x.rows(), voxels);
        x.rowwise() -= x.topRows(training).colwise().mean().eval();
        y.rowwise() -= y.topRows(training).colwise().mean().eval();
        std::vector<double> alphas;
        for (int step = -8; step < 12; ++step) alphas.push_back(std::pow(2.5, step));

        const LeaveOneOut::Fit fit =
            LeaveOneOut(*device, kernel(x), training, alphas).fit(y.cast<float>());

        Matrix errors = Matrix::Zero(std::ssize(alphas), voxels);
        Matrix misses = errors;
        for (Index a = 0; a < errors.rows(); ++a) {
          for (Index left = 0; left < training; ++left) {
            Indices rows = indices_in({0, training});
            std::erase(rows, left);
            errors.row(a) += (direct(x, y, rows, alphas[a]) - y).row(left).cwiseAbs2();
          }
          misses.row(a) = (direct(x, y, indices_in({0, training}), alphas[a]).bottomRows(held_out) -
                           fit.predictions.cast<double>())
                              .colwise()
                              .norm();
        }
        for (Index voxel = 0; voxel < voxels; ++voxel) {
          const double least = errors.col(voxel).minCoeff();
          const double slack = 3e-5 * errors.col(voxel).maxCoeff();
          RC_ASSERT(std::abs(fit.error[voxel] - least) < slack);
          // Its predictions are those of a penalty that ties with the best.
          const auto tied = errors.col(voxel).array() < least + slack;
          RC_ASSERT(tied.select(misses.col(voxel).array(), 1e9).minCoeff() <
                    1e-4 * y.col(voxel).norm());
        }
      },
      25);
}

}  // namespace
}  // namespace gyrus::ridge
