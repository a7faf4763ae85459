#include "gyrus/semantics/matching.hpp"

#include <Eigen/LU>
#include <array>
#include <cmath>

#include "gyrus/core/linalg.hpp"

namespace gyrus::semantics {
namespace {

/// Phrases with the same features get the same prediction, but for rounding.
constexpr double tied_margin = 1e-8;
constexpr double negligible_share = 1e-14;
constexpr Index columns_at_once = 512;

}  // namespace

std::vector<Pair> all_pairs(Index phrases) {
  std::vector<Pair> pairs;
  for (Index first = 0; first < phrases; ++first) {
    for (Index second = first + 1; second < phrases; ++second) pairs.push_back({first, second});
  }
  return pairs;
}

Matrix residual_maker(const Matrix& features, double penalty) {
  const Index rows = features.rows();
  const Eigensystem axes = principal_axes(features.rowwise() - features.colwise().mean());
  const Vector kept = axes.values.array() / (axes.values.array() + penalty);
  const Matrix hat = kernel(axes.vectors * kept.cwiseSqrt().asDiagonal());
  return (Matrix::Identity(rows, rows) - hat).array() - 1 / static_cast<double>(rows);
}

/// One pair's predictions, less the training mean, in the basis y_i, y_j, (AY)_i, (AY)_j.
class Matcher::Predictions {
 public:
  /// Per held-out phrase: its column of A, `products` times that, and the squared length of its AY.
  Predictions(const Matcher& matcher, Pair pair, const MatrixRef& columns, const MatrixRef& images,
              const double* residual_squares)
      : products_(matcher.products_),
        images_(images),
        pair_(pair),
        first_(matcher.place_[pair.first]),
        second_(matcher.place_[pair.second]) {
    Eigen::Matrix4d basis;
    basis.col(0) = with_basis(pair.first);
    basis.col(1) = with_basis(pair.second);
    basis.topRightCorner<2, 2>() = basis.bottomLeftCorner<2, 2>().transpose();
    const double between = images.col(first_).head(columns.rows()).dot(columns.col(second_));
    basis.bottomRightCorner<2, 2>() << residual_squares[first_], between, between,
        residual_squares[second_];

    // All patterns sum to zero, so the training mean is -(y_i + y_j) / (n - 2).
    const double share = 1 / static_cast<double>(columns.rows() - 2);
    minus_mean_ << share, share, 0, 0;
    basis_with_mean_ = basis * minus_mean_;
    Eigen::Matrix2d own;
    own << columns(pair.first, first_), columns(pair.first, second_), columns(pair.second, first_),
        columns(pair.second, second_);
    Eigen::Matrix<double, 4, 2> predicted;
    predicted << Eigen::Matrix2d::Identity().array() + share, -own.inverse();
    const Eigen::Array2d lengths = (predicted.transpose() * basis * predicted).diagonal();
    // Features that never vary predict the training mean, which has no direction.
    const Eigen::Array2d scales =
        (lengths > negligible_share * basis.trace()).select(lengths.rsqrt(), 0);
    contrast_ = predicted * (scales * Eigen::Array2d(1, -1)).matrix();
  }

  /// `first` and `second` are the patterns shown for the pair's phrases.
  [[nodiscard]] double score(Index first, Index second) const {
    const double margin = preference(first) - preference(second);
    return std::abs(margin) > tied_margin ? static_cast<double>(margin > 0) : 0.5;
  }

 private:
  [[nodiscard]] Eigen::Vector4d with_basis(Index pattern) const {
    return {products_(pattern, pair_.first), products_(pattern, pair_.second),
            images_(pattern, first_), images_(pattern, second_)};
  }

  /// The pattern's cosine with the first prediction, less that with the second.
  [[nodiscard]] double preference(Index pattern) const {
    const Eigen::Vector4d plain = with_basis(pattern);
    const Eigen::Vector4d centred = plain + basis_with_mean_;
    const double square = products_(pattern, pattern) + minus_mean_.dot(plain + centred);
    return contrast_.dot(centred) / std::sqrt(square);
  }

  const Matrix& products_;
  const MatrixRef& images_;
  Pair pair_;
  Index first_;
  Index second_;
  Eigen::Vector4d minus_mean_;
  Eigen::Vector4d basis_with_mean_;
  Eigen::Vector4d contrast_;  ///< the first prediction less the second, each of unit length
};

Matcher::Matcher(const Matrix& residuals, const Matrix& products, std::span<const Pair> pairs)
    : residuals_(residuals), products_(products), pairs_(pairs), place_(residuals.rows(), -1) {
  for (const Pair pair : pairs) {
    for (const Index phrase : {pair.first, pair.second}) {
      if (place_[phrase] >= 0) continue;
      place_[phrase] = std::ssize(held_out_);
      held_out_.push_back(phrase);
    }
  }
}

template <typename Use>
void Matcher::predict(std::span<const Indices> orders, Index patterns, const Use& use) const {
  const Index phrases = residuals_.rows();
  const Index width = std::ssize(held_out_);
  for (const Range some :
       split_by_length({0, std::ssize(orders)}, ceil_div(columns_at_once, width))) {
    Matrix columns(phrases, some.size() * width);
    for (Index column = 0; column < columns.cols(); ++column) {
      const Indices& order = orders[some.begin + column / width];
      const auto source = residuals_.col(order[held_out_[column % width]]);
      for (Index row = 0; row < phrases; ++row) columns(row, column) = source[order[row]];
    }
    const Matrix images = products_.topLeftCorner(patterns, phrases) * columns;
    const RowVector squares = images.topRows(phrases).cwiseProduct(columns).colwise().sum();
    for (Index order = 0; order < some.size(); ++order) {
      const MatrixRef own_columns = columns.middleCols(order * width, width);
      const MatrixRef own_images = images.middleCols(order * width, width);
      for (const Pair pair : pairs_) {
        use(some.begin + order, pair,
            Predictions(*this, pair, own_columns, own_images, &squares[order * width]));
      }
    }
  }
}

Vector Matcher::summed_scores(std::span<const Indices> orders) const {
  Vector sums = Vector::Zero(std::ssize(orders));
  predict(orders, residuals_.rows(), [&](Index order, Pair pair, const Predictions& predictions) {
    sums[order] += predictions.score(pair.first, pair.second);
  });
  return sums;
}

void Matcher::add_scores_of(const std::vector<Indices>& stand_ins, Matrix& scores) const {
  const std::array unchanged{indices_in({0, residuals_.rows()})};
  predict(unchanged, products_.rows(), [&](Index, Pair pair, const Predictions& predictions) {
    for (const Index first : stand_ins[pair.first]) {
      for (const Index second : stand_ins[pair.second])
        scores(first, second) += predictions.score(first, second);
    }
  });
}

}  // namespace gyrus::semantics
