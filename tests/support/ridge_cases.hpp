#pragma once

#include <Eigen/Cholesky>

#include "gyrus/ridge/fold.hpp"
#include "support/numerics.hpp"

namespace gyrus::test {

/// A random problem of some awkward kind, with responses that its features partly explain.
struct RidgeCase {
  explicit RidgeCase(Index seed) {
    Generator random(seed);
    const Index samples = random.integer(60, 110);
    const std::vector<Indices> shapes{{12, 3, 1},  {150, 4, 1}, {130, 70, 2},
                                      {45, 20, 5}, {8},         {6, 6, 6}};
    const Indices& widths = shapes[seed % shapes.size()];
    problem.features.bands = ranges_of_lengths(widths);
    Matrix& x = problem.features.values;
    x = random.normal(samples, problem.features.bands.back().end, 0.7);
    const Index last = x.cols() - 1;
    switch (seed / std::ssize(shapes) % 5) {
      case 1:  // Balanced indicators tie eigenvalues, and add up to the intercept.
        for (Index i = 0; i < samples * 6; ++i) x(i / 6, i % 6) = i / 6 % 6 == i % 6 ? 1 : 0;
        break;
      case 2:
        x.col(last) = x.col(0);
        x.col(2) = x.col(1);
        break;
      case 3:  // A label that is off throughout some training sets.
        x.col(last).setZero();
        x.col(last).segment(samples / 2, 3).setOnes();
        break;
      case 4:
        x = (0.1 * x).colwise() + random.normal(samples, 1).col(0);
        break;
      default:
        break;
    }
    problem.folds = design::make_nested_splits({{0, samples}}, {3, seed % 3}, {3, seed % 3});
    problem.models = {{}, {1}};
    for (const Range band : problem.features.bands) problem.models.push_back(indices_in(band));
    problem.candidates = ridge::draw_candidates(5, std::ssize(widths), seed);
    if (widths.size() > 1) problem.candidates(2, 0) = 0;
    for (int power = 6; power >= -2; --power) problem.alphas.push_back(std::pow(10, power));
    responses = x * random.normal(x.cols(), 70) / std::sqrt(x.cols()) + random.normal(samples, 70);
    responses = responses.cast<float>().cast<double>();
  }

  /// Held-out predictions less the training mean, from one direct solve in the samples.
  [[nodiscard]] Matrix predict(const ridge::Fold& fold, const design::Split& split, Index model,
                               Index setting) const {
    Matrix x = fold.features().rowwise() - fold.features()(split.fit, Eigen::all).colwise().mean();
    for (Index band = 0; band < problem.candidates.cols(); ++band) {
      const Range columns = problem.features.bands[band];
      x.middleCols(columns.begin, columns.size()) *=
          std::sqrt(problem.candidates(setting / problem.alpha_count(), band));
    }
    for (const Index column : problem.models[model]) x.col(column).setZero();
    const Matrix products = x * x.transpose();
    Matrix system = products(split.fit, split.fit);
    system.diagonal().array() += problem.alphas[setting % problem.alpha_count()];
    return Matrix(products(split.held_out, split.fit)) *
           system.llt().solve(centred(split, split.fit));
  }

  [[nodiscard]] Matrix centred(const design::Split& split, const Indices& rows) const {
    const RowVector mean = responses(split.fit, Eigen::all).colwise().mean();
    return responses(rows, Eigen::all).rowwise() - mean;
  }

  ridge::Problem problem;
  Matrix responses;
};

}  // namespace gyrus::test
