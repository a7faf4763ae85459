#include <Eigen/QR>

#include "gyrus/core/random.hpp"
#include "gyrus/rsa/distances.hpp"
#include "gyrus/rsa/predictor.hpp"
#include "support/properties.hpp"

namespace gyrus::rsa {
namespace {

using test::draw;

Matrix normal(RandomStream& random, Index rows, Index columns) {
  return Matrix::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

double correlation(const Vector& x, const Vector& y) {
  return (x.array() - x.mean())
      .matrix()
      .normalized()
      .dot((y.array() - y.mean()).matrix().normalized());
}

Vector ranks_by_counting(const Vector& x) {
  return x.unaryExpr([&](double value) {
    return static_cast<double>((x.array() < value).count() + (x.array() <= value).count()) / 2;
  });
}

TEST(Compare, FollowsTheDefinitionsWithTiesAndMissingPairs) {
  test::expect_always([] {
    RandomStream random(draw(0, 1000), "case");
    const Index pairs = pair_count(draw(6, 16));
    const auto levels = static_cast<double>(draw(1, 30));
    const Rdm first = (levels * normal(random, pairs, 1)).array().round().cast<float>();
    Rdm second = first + (levels * normal(random, pairs, 1)).array().round().cast<float>();
    const Index kept = pairs - draw(0, 3);
    second.tail(pairs - kept) = NAN;
    const Vector x = first.head(kept).cast<double>();
    const Vector y = second.head(kept).cast<double>();
    double signs = 0;
    for (Index i = 0; i < kept; ++i)
      signs += ((x.array() - x[i]) * (y.array() - y[i])).sign().sum();

    const auto found = [&](Measure how) { return compare({first, how}, {second, how}); };
    RC_ASSERT(std::abs(found(Measure::pearson) - correlation(x, y)) < 1e-6);
    RC_ASSERT(std::abs(found(Measure::spearman) -
                       correlation(ranks_by_counting(x), ranks_by_counting(y))) < 1e-6);
    RC_ASSERT(std::abs(found(Measure::tau_a) - signs / static_cast<double>(kept * (kept - 1))) <
              1e-12);
  });
}

TEST(Compare, GivesNothingForAConstantMatrix) {
  for (const Measure how : {Measure::pearson, Measure::spearman, Measure::tau_a})
    EXPECT_TRUE(
        std::isnan(compare({Rdm::Constant(45, 0.3F), how}, {Rdm::LinSpaced(45, 0, 1), how})));
}

TEST(Distances, StreamedAndInSetsEqualTheDefinitionsDespiteLargeOffsets) {
  test::expect_always(
      [] {
        RandomStream random(draw(0, 1000), "case");
        const Index items = draw(4, 70);
        const Index voxels = draw(3, 40);
        const Tile patterns = normal(random, items, voxels).cast<float>();
        const Array offsets =
            static_cast<double>(draw(0, 2)) * (1000 + 30 * normal(random, voxels, 1).array());
        const Matrix x = patterns.cast<double>().transpose().colwise() + offsets.matrix();
        for (const Distance kind : {Distance::correlation, Distance::euclidean}) {
          const Rdm expected = make_rdm(items, [&](Index i, Index j) {
            return kind == Distance::correlation ? 1 - correlation(x.col(i), x.col(j))
                                                 : (x.col(i) - x.col(j)).array().square().mean();
          });
          Products products(items);
          for (const Range some : split_by_length({0, voxels}, 7))
            products.add(x.middleRows(some.begin, some.size()));
          Rdm in_set(expected.size());
          VoxelSets(patterns, offsets, kind).distances(indices_in({0, voxels}), in_set.data());
          RC_ASSERT((products.distances(kind) - expected).abs().maxCoeff() <
                    1e-6 * expected.maxCoeff());
          RC_ASSERT((in_set - expected).abs().maxCoeff() < 2e-4 * expected.maxCoeff());
        }
      },
      60);
}

TEST(Crossnobis, AveragesToZeroWithoutSignalWhereItemsMissRuns) {
  constexpr Index items = 12;
  Repeats repeats;
  for (Index trial = 0; trial < 4 * items; ++trial) {
    if (trial % 5 == 0) continue;
    repeats.items.push_back(trial % items);
    repeats.folds.push_back(trial / items);
  }
  RandomStream random(1, "noise");
  Crossnobis crossnobis(repeats, Noise::identity);
  crossnobis.add(normal(random, 20'000, std::ssize(repeats.items)));
  EXPECT_LT(crossnobis.distances().abs().maxCoeff(), 0.04);
}

TEST(Predictor, PartialCorrelationIsThatOfTheResiduals) {
  test::expect_always([] {
    RandomStream random(draw(0, 1000), "case");
    const Index controls = draw(1, 4);
    Matrix all = normal(random, pair_count(draw(8, 20)), controls + 2);
    all.colwise() += all.rowwise().mean().eval();
    std::vector<Scored> scored;
    for (const auto& column : all.colwise())
      scored.emplace_back(column.cast<float>(), Measure::pearson);
    std::vector<const Scored*> fixed{&scored[2]};  // A repeat changes nothing.
    for (Index i = 0; i < controls; ++i) fixed.push_back(&scored[2 + i]);
    const Partial found = Predictor(scored[0], fixed).partial(scored[1]);

    all.rowwise() -= all.colwise().mean().eval();
    const Matrix z = all.rightCols(controls);
    const Matrix left = all.leftCols(2) - z * z.householderQr().solve(all.leftCols(2));
    const double r = correlation(left.col(0), left.col(1));
    RC_ASSERT(std::abs(found.correlation - r) < 1e-5);
    RC_ASSERT(std::abs(found.unique_variance -
                       r * r * left.col(1).squaredNorm() / all.col(1).squaredNorm()) < 1e-5);
  });
}

TEST(Predictor, DrawsAreStandardisedCorrelationsOfRearrangedItems) {
  constexpr Index items = 30;
  RandomStream random(2, "case");
  const auto matrix = [&](Index features) {
    Products products(items);
    products.add(normal(random, features, items));
    return Scored(products.distances(Distance::euclidean), Measure::spearman);
  };
  const Scored model = matrix(2);
  const std::vector<Scored> targets{matrix(3), matrix(50)};
  const auto device = compute::make_cpu_device();
  const auto drawn = [&](Range draws) {
    return Predictor(model).statistics(*device, Targets(targets), Orders(7, items, draws));
  };
  const Tile all = drawn({-1, 5000});
  EXPECT_EQ(all.middleRows(301, 9), drawn({300, 309}));
  for (Index target = 0; target < 2; ++target) {
    EXPECT_NEAR(all.col(target).squaredNorm() / static_cast<float>(all.rows()), 1, 0.08);
    Indices order = indices_in({0, items});
    RandomStream(7, "items", 0).shuffle(order);
    const double moved = compare({among(model.values, order), model.measure}, targets[target]);
    EXPECT_NEAR(all(0, target) * moved, all(1, target) * compare(model, targets[target]), 1e-5);
  }
}

TEST(Triplets, CountTheTrialsThatPartAPair) {
  const std::vector<Triplet> trials{{0, 1, 2}, {1, 0, 2}, {0, 1, 3}};
  const Rdm rdm = triplet_rdm(4, trials);
  EXPECT_TRUE((rdm.head(5) == Eigen::Array<float, 5, 1>(1, 0.5, 1, 0.5, 0)).all());
  EXPECT_TRUE(std::isnan(rdm[5]));
  EXPECT_DOUBLE_EQ(triplet_accuracy(rdm, trials), 2.0 / 3);
}

}  // namespace
}  // namespace gyrus::rsa
