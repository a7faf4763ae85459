#include "support/numerics.hpp"

namespace gyrus::test {
namespace {

using compute::Buffer;
using compute::Update;

TEST(Device, MultipliesAnyShapesInEachMode) {
  for (Index seed = 0; seed < 40; ++seed) {
    Generator random(seed);
    const Index depth = seed == 0 ? 1500 : random.integer(0, 40);
    const Matrix a = random.normal(random.integer(1, 30), depth);
    const Matrix b = random.normal(depth, 64 * random.integer(1, 6));
    const Matrix before = random.normal(a.rows(), b.cols());
    const Matrix product = a * b;
    for (const auto& [update, expected] : {std::pair<Update, Matrix>{Update::assign, product},
                                           {Update::add, before + product},
                                           {Update::add_square, before + product.cwiseAbs2()}}) {
      const Buffer out = on_device(before);
      device().multiply(Buffer(device(), a).block(), on_device(b).block(), out.block(), update);
      EXPECT_LT(distance(from_device(out.block()), expected),
                1e-5 * (1 + expected.cwiseAbs().maxCoeff()))
          << seed;
    }
  }
}

TEST(Device, AddsFormsOfEveryWidth) {
  Generator random(1);
  const std::vector<std::int32_t> first{0, 1, 7, 9};
  const std::vector<std::int32_t> rows{3, 0, 8, 1, 5, 2, 9, 7, 4};
  for (Index width = 0; width <= device().grain().form_width; width += 1 + width / 20) {
    const Matrix base = random.normal(3, 192);
    const Matrix fit = random.normal(3 * width, 192);
    const Matrix held_out = random.normal(3 * width, 192);
    Matrix coefficients = random.normal(9 * width, 2 * width);
    Matrix expected = random.normal(10, 192);
    const Buffer losses = on_device(expected);
    for (Index point = 0; point < 3; ++point) {
      const Matrix t = fit.middleRows(point * width, width);
      for (Index i = first[point]; i < first[point + 1]; ++i) {
        auto form = coefficients.middleRows(i * width, width);
        form.triangularView<Eigen::StrictlyLower>().setZero();
        const Matrix applied = form.leftCols(width) * t +
                               form.rightCols(width) * held_out.middleRows(point * width, width);
        expected.row(rows[i]) += base.row(point) + t.cwiseProduct(applied).colwise().sum();
      }
    }
    device().add_forms(
        {width, 9, static_cast<std::int32_t*>(compute::upload(device(), first).get()),
         static_cast<std::int32_t*>(compute::upload(device(), rows).get()),
         Buffer(device(), coefficients).block(), on_device(base).block(), on_device(fit).block(),
         on_device(held_out).block()},
        losses.block());
    EXPECT_LT(distance(from_device(losses.block()), expected), 1e-5 * (1 + width)) << width;
  }
}

TEST(Device, FindsTheFirstLeastValueAndSkipsNaN) {
  Matrix values = Matrix::Ones(40, 64);
  values(0, 0) = NAN;
  values(7, 1) = values(30, 1) = -2;
  Buffer out;
  device().find_least(on_device(values).block(), out.resize(device(), 2, 64));
  const Matrix found = from_device(out.block());
  EXPECT_EQ(found.leftCols(3), (Matrix(2, 3) << 1, -2, 1, 1, 7, 0).finished());
}

TEST(Device, MultipliesThePairsWithinReach) {
  for (Index seed = 0; seed < 20; ++seed) {
    Generator random(seed);
    const Index groups = random.integer(2, 30);
    const Index height = random.integer(1, 70);
    const Index reach = seed % 2 == 0 ? 1 : groups - 1;
    const Matrix x = random.normal(groups * height, 192);
    Buffer out;
    device().multiply_pairs(on_device(x).block(), groups, reach,
                            out.resize(device(), compute::pair_row(groups, 0, reach + 1), 192));
    const Matrix found = from_device(out.block());
    Index row = 0;
    for (Index apart = 0; apart <= reach; ++apart) {
      for (Index i = 0; i + apart < groups; ++i) {
        const Matrix products = x.middleRows(i * height, height)
                                    .cwiseProduct(x.middleRows((i + apart) * height, height));
        ASSERT_LT(distance(found.row(row++), products.colwise().sum()), 1e-4) << seed;
      }
    }
    EXPECT_EQ(row, found.rows());
  }
}

TEST(Device, TalliesTiesAndNegativeMaximaButNoEmptyVoxel) {
  Generator random(2);
  Matrix draws = random.normal(75, 192).array().round();
  draws.row(3) = -1 - draws.row(3).array().abs();
  Matrix summary = Matrix::Constant(3, 192, 4);
  summary.row(0) = draws.row(0);
  draws.col(5).setZero();
  summary.col(5).setZero();
  const Buffer tallied = on_device(summary);
  const Buffer maxima(device(), Matrix::Constant(1, 75, -1e9));
  device().tally(on_device(draws).block(), tallied.block(), maxima.block());

  const Matrix counts = from_device(tallied.block().row(2));
  for (Index voxel = 0; voxel < 192; ++voxel) {
    EXPECT_EQ(counts(voxel),
              summary(2, voxel) + (draws.col(voxel).array() >= summary(0, voxel)).count());
  }
  draws.col(5).setConstant(-1e6);
  EXPECT_EQ(from_device(maxima.block()), Matrix(draws.rowwise().maxCoeff().transpose() / 4));
}

TEST(Device, DecomposesASymmetricMatrix) {
  const Matrix symmetric = gram(Generator(3).normal(700, 600));
  const Eigensystem system = compute::eigensystem(device(), symmetric);
  EXPECT_TRUE(std::is_sorted(system.values.begin(), system.values.end()));
  EXPECT_LT(
      distance(system.vectors * system.values.asDiagonal() * system.vectors.transpose(), symmetric),
      1e-9);
}

}  // namespace
}  // namespace gyrus::test
