#include <gmock/gmock.h>

#include <map>
#include <set>

#include "gyrus/decode/spheres.hpp"
#include "gyrus/decode/task.hpp"
#include "support/numerics.hpp"

namespace gyrus::test {
namespace {

using decode::Kind;

struct Sample {
  Sample(Generator& random, Index class_count, Index voxels) : classes(class_count) {
    const Matrix means = random.uniform() * random.normal(classes, voxels);
    for (Index i = random.integer(3 * classes, 70); i > 0; --i) labels.push_back(i % classes);
    train = means(labels, Eigen::all) + random.normal(std::ssize(labels), voxels, 0.5);
  }

  /// Classes x patterns.
  [[nodiscard]] Matrix scores(const decode::Method& method, const Matrix& test) const {
    Eigen::MatrixXf found;
    decode::make_classifier(method, classes, train, test)->score(labels, found);
    return found.cast<double>();
  }

  Index classes;
  Indices labels;
  Matrix train;
};

TEST(Classifiers, NaiveBayesScoresAreLogPosteriors) {
  for (Index seed = 0; seed < 30; ++seed) {
    Generator random(seed);
    const Index classes = random.integer(2, 6);
    const Sample sample(random, classes, random.integer(1, 150));
    const Matrix test = random.normal(random.integer(1, 9), sample.train.cols());
    Matrix expected(classes, test.rows());
    for (Index label = 0; label < classes; ++label) {
      Indices rows = indices_in({0, sample.train.rows()});
      std::erase_if(rows, [&](Index row) { return sample.labels[row] != label; });
      const Eigen::ArrayXXd own = sample.train(rows, Eigen::all).transpose();
      const Array mean = own.rowwise().mean();
      const Array variance = (own.colwise() - mean).square().rowwise().mean();
      const Eigen::ArrayXXd squares = (test.transpose().array().colwise() - mean).square();
      expected.row(label) =
          std::log(rows.size()) -
          ((squares.colwise() / variance).colwise().sum() + variance.log().sum()) / 2;
    }
    const Matrix error = sample.scores({Kind::naive_bayes}, test) - expected;
    EXPECT_LT(error.maxCoeff() - error.minCoeff(), 1e-3 * expected.cwiseAbs().maxCoeff()) << seed;
  }
}

/// Newton's method in double precision, on the full Hessian of the z-scored voxels.
Matrix direct_scores(const Sample& sample, const decode::Method& method) {
  const Eigen::ArrayXXd centred = sample.train.rowwise() - sample.train.colwise().mean();
  Matrix x = Matrix::Ones(centred.rows(), centred.cols() + 1);
  x.rightCols(centred.cols()) = centred.rowwise() / centred.square().colwise().mean().sqrt();
  const Index width = x.cols();
  Matrix weights = Matrix::Zero(width, sample.classes);
  Vector penalty = Vector::Constant(width, 1 / method.cost);
  if (method.kind == Kind::logistic && sample.classes == 2) penalty *= 2;
  if (method.kind == Kind::logistic) penalty[0] = 1e-8;
  for (Index step = 0; step < 60; ++step) {
    Matrix gradient = penalty.asDiagonal() * weights;
    Matrix hessian = penalty.replicate(sample.classes, 1).asDiagonal();
    for (Index i = 0; i < x.rows(); ++i) {
      const Array scores = (x.row(i) * weights).transpose();
      const Array truth = Vector::Unit(sample.classes, sample.labels[i]);
      const Vector p = scores.exp() / scores.exp().sum();
      const Array inside = 2 * (scores * (2 * truth - 1) < 1).cast<double>();
      const bool hinge = method.kind == Kind::svm;
      const Vector slope =
          hinge ? Array(inside * (scores - 2 * truth + 1)) : Array(p.array() - truth);
      Matrix curvature = (hinge ? Vector(inside) : p).asDiagonal();
      if (!hinge) curvature -= p * p.transpose();
      gradient += x.row(i).transpose() * slope.transpose();
      const Matrix outer = x.row(i).transpose() * x.row(i);
      for (Index a = 0; a < sample.classes; ++a) {
        for (Index b = 0; b < sample.classes; ++b)
          hessian.block(a * width, b * width, width, width) += curvature(a, b) * outer;
      }
    }
    const Matrix inverse_root =
        solve_lower(cholesky(hessian), Matrix::Identity(hessian.rows(), hessian.rows()));
    const Vector change = inverse_root.transpose() * (inverse_root * gradient.reshaped());
    weights.reshaped() -= change / 2;
  }
  return (x * weights).transpose();
}

TEST(Classifiers, LinearOnesReachTheMinimum) {
  for (Index seed = 0; seed < 24; ++seed) {
    Generator random(seed);
    const Index classes = random.integer(2, 3);
    const Sample sample(random, classes, random.integer(1, 45));
    const decode::Method method{seed % 2 == 0 ? Kind::svm : Kind::logistic,
                                std::pow(10, 1 - 3 * random.uniform())};
    const Matrix expected = direct_scores(sample, method);
    const Matrix found = sample.scores(method, sample.train);
    // A softmax ignores what is added to all scores.
    EXPECT_LT(distance(found.rowwise() - found.row(0), expected.rowwise() - expected.row(0)),
              0.01 * expected.cwiseAbs().maxCoeff())
        << seed;
  }
}

TEST(Classifiers, IgnoreUnitsEarlierDrawsAndVoxelsThatAreConstantInTraining) {
  for (const Kind kind : {Kind::naive_bayes, Kind::svm, Kind::logistic, Kind::correlation}) {
    Generator random(1);
    Sample sample(random, 4, 90);
    sample.train.col(3).setConstant(0.1);
    const Matrix expected = sample.scores({kind}, sample.train);
    ASSERT_TRUE(expected.allFinite());

    const auto classifier = decode::make_classifier({kind}, 4, sample.train, sample.train);
    Eigen::MatrixXf scores;
    classifier->score(Indices(sample.labels.rbegin(), sample.labels.rend()), scores);
    classifier->score(sample.labels, scores);
    EXPECT_EQ(distance(scores.cast<double>(), expected), 0);

    sample.train = 1000 * sample.train.array() + 100;
    EXPECT_LT(distance(sample.scores({kind}, sample.train), expected),
              0.01 * expected.cwiseAbs().maxCoeff());
  }
}

TEST(Shuffles, ListEveryOtherLabellingOnceInAnyRanges) {
  const Indices labels{1, 0, 0, 2, 1, 0, 1};
  Shuffles shuffles(1, labels, {0, 0, 0, 0, 1, 1, 1}, 1000);
  shuffles.enumerate_if_few();
  ASSERT_EQ(shuffles.count(), 12 * 3 - 1);
  std::set<Indices> seen;
  for (const Range draws : split_by_length({0, shuffles.count()}, 8)) {
    for (const Indices& drawn : shuffles.labellings(draws)) {
      EXPECT_TRUE(std::is_permutation(drawn.begin(), drawn.begin() + 4, labels.begin()));
      seen.insert(drawn);
    }
  }
  EXPECT_EQ(seen.size(), 36);
  EXPECT_NEAR(shuffles.renamed_share(), 1.0 / 36, 1e-12);
}

TEST(Shuffles, AreUniformAndDependOnTheirNumberAlone) {
  const Shuffles shuffles(1, {0, 1, 2, 3}, {0, 0, 0, 0}, 24'000);
  const std::vector<Indices> all = shuffles.labellings({0, 24'000});
  std::map<Indices, double> counts;
  for (const Indices& drawn : all) ++counts[drawn];
  double chi_square = 0;
  for (const auto& [drawn, count] : counts) chi_square += std::pow(count - 1000, 2) / 1000;
  EXPECT_EQ(counts.size(), 24);
  EXPECT_LT(chi_square, 50);
  EXPECT_EQ(shuffles.labellings({700, 701})[1], all[701]);
}

TEST(Shuffles, OfOneRunOnlyRenameItsClassesHoweverMany) {
  const Indices labels = indices_in({0, 500});
  EXPECT_NEAR(Shuffles(1, labels, Indices(500), 9).renamed_share(), 1, 1e-6);
}

TEST(Task, MovesWholeBlocksWithinARunAndAFoldAndCountsTiesAsChance) {
  std::vector<decode::Trial> trials;
  trials.reserve(48);
  for (Index row = 0; row < 48; ++row)
    trials.push_back(
        {.row = row, .label = row / 4 % 3, .fold = row / 12, .run = row / 24, .block = row / 4});
  const decode::Task task(trials, 3, false);
  const Shuffles shuffles = task.shuffles(1, 20);
  EXPECT_EQ(shuffles.distinct(), 6 * 6 * 6 * 6);
  for (const Kind kind : {Kind::naive_bayes, Kind::svm, Kind::logistic, Kind::correlation}) {
    const decode::Decoded decoded =
        task.decode({kind}, Tile::Zero(48, 5), Array::Ones(5), shuffles.labellings({0, 20}));
    EXPECT_EQ(decoded.confusion.col(0).sum(), 48);
    for (const decode::Score score : decoded.scores) {
      EXPECT_DOUBLE_EQ(task.accuracy(score), 1.0 / 3);
      EXPECT_DOUBLE_EQ(task.rank_accuracy(score), 0.5);
    }
  }
}

TEST(Spheres, HoldTheVoxelsWithinTheRadiusOnAnObliqueGrid) {
  for (Index seed = 0; seed < 10; ++seed) {
    Generator random(seed);
    const Eigen::Matrix3d axes = 2 * Matrix::Identity(3, 3) + 0.7 * random.normal(3, 3);
    Indices cells = indices_in({0, Index{7} * 5 * 4});
    std::erase_if(cells, [&](Index) { return random.uniform() < 0.3; });
    const auto place = [&](Index voxel) {
      const Eigen::Vector3<Index> cell(cells[voxel] % 7, cells[voxel] / 7 % 5, cells[voxel] / 35);
      return Eigen::Vector3d(axes * cell.cast<double>());
    };
    const decode::Spheres spheres({7, 5, 4}, axes, cells, 4.5);
    for (Index centre = 0; centre < std::ssize(cells); ++centre) {
      Indices near = indices_in({0, std::ssize(cells)});
      std::erase_if(near, [&](Index voxel) { return (place(voxel) - place(centre)).norm() > 4.5; });
      ASSERT_EQ(spheres.around(centre), near) << seed;
    }
  }
}

}  // namespace
}  // namespace gyrus::test
