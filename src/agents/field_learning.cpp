#include <Eigen/LU>
#include <cmath>

#include "field_chain.hpp"
#include "gyrus/core/linalg.hpp"

// A density over position, with a velocity that is linear in it, is a Gaussian in four dimensions.
// So each field has a normal-inverse-Wishart prior, and each row of transitions a Dirichlet prior.
namespace gyrus::agents {
namespace {

using Eigen::Matrix4d;
using Eigen::Vector4d;

// The priors, in moves.
constexpr double mean_weight = 0.01;
constexpr double covariance_weight = 1;
constexpr double stickiness = 5;
/// The prior's standard deviations, and the finest that the data can show, as shares of theirs.
constexpr double prior_width = 0.25;
constexpr double resolution = 0.02;

/// Of unit scale (Marsaglia and Tsang, 2000).
double draw_gamma(double shape, RandomStream& random) {
  if (shape < 1) {
    const double shrink = std::pow(random.uniform(), 1 / shape);
    return shrink * draw_gamma(shape + 1, random);
  }
  const double base = shape - 1.0 / 3;
  for (;;) {
    const double normal = random.normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * base), 3);
    if (cube <= 0) continue;
    if (std::log(random.uniform()) < normal * normal / 2 + base * (1 - cube + std::log(cube)))
      return base * cube;
  }
}

Field field_of(const Vector4d& mean, const Matrix4d& covariance) {
  Field field{.centre = mean.head<2>(), .spread = covariance.topLeftCorner<2, 2>()};
  const Eigen::Matrix2d between = covariance.bottomLeftCorner<2, 2>();
  field.slope = between * Eigen::Matrix2d(field.spread.inverse());
  field.drift = mean.tail<2>() - field.slope * field.centre;
  field.noise = covariance.bottomRightCorner<2, 2>() - field.slope * between.transpose();
  return field;
}

/// Of the moves that a parse gives to one field, about the mean of all moves.
struct Moments {
  double count = 0;
  Vector4d sum = Vector4d::Zero();
  Matrix4d squares = Matrix4d::Zero();
};

class Sampler {
 public:
  Sampler(std::span<const LabelledPair* const> pairs, Index count, RandomStream& random)
      : count_(count), random_(random) {
    std::vector<double> values;
    Indices lengths;
    for (const LabelledPair* labelled : pairs) {
      for (Index move = 0; move < labelled->pair.moves(); ++move) {
        if (!labelled->interacting[move]) continue;
        if (move == 0 || !labelled->interacting[move - 1]) lengths.push_back(0);
        ++lengths.back();
        for (const double value : labelled->pair.seen.col(move)) values.push_back(value);
      }
    }
    stretches_ = ranges_of_lengths(lengths);
    seen_ = Matrix::Map(values.data(), 4, stretches_.back().end);
    mean_ = seen_.rowwise().mean();
    // The same along both axes, so that motion on a line leaves no field flat.
    for (const Index first : {0, 2}) {
      const double square = seen_.middleRows(first, 2).squaredNorm() / (2 * moves());
      scale_.segment<2>(first).setConstant(square > 0 ? std::sqrt(square) : 1);
    }
    seed_parse();
  }

  [[nodiscard]] const Indices& parse() const { return parse_; }

  /// Draws the fields and transitions given the parse, and then the parse given them. Returns the
  /// log likelihood of those fields.
  double sweep() {
    FieldModel model(count_);
    fit(parse_, true, model);
    double likelihood = 0;
    Vector weights(count_);
    for (const Range stretch : stretches_) {
      Matrix chances = log_densities(model.fields, seen_.middleCols(stretch.begin, stretch.size()));
      likelihood += filter_forward(model.transitions, model.frequencies, chances);
      for (Index move = stretch.end - 1; move >= stretch.begin; --move) {
        weights = chances.col(move - stretch.begin);
        if (move + 1 < stretch.end)
          weights.array() *= model.transitions.col(parse_[move + 1]).array();
        parse_[move] = choose(weights, random_);
      }
    }
    return likelihood / moves();
  }

  /// A draw from the posterior given a parse, or else its mean.
  void fit(const Indices& parse, bool draws, FieldModel& model) {
    std::vector<Moments> moments(count_);
    const double spread_evenly = 1 / static_cast<double>(count_);
    model.transitions.setConstant(spread_evenly);
    model.transitions.diagonal().array() += stickiness;
    for (const Range stretch : stretches_) {
      for (Index move = stretch.begin; move < stretch.end; ++move) {
        const Vector4d deviation = seen_.block<4, 1>(0, move) - mean_;
        Moments& own = moments[parse[move]];
        ++own.count;
        own.sum += deviation;
        own.squares.noalias() += deviation * deviation.transpose();
        if (move > stretch.begin) ++model.transitions(parse[move - 1], parse[move]);
      }
    }
    for (Index field = 0; field < count_; ++field) {
      model.fields[field] = posterior(moments[field], draws);
      model.frequencies[field] = (moments[field].count + spread_evenly) / (moves() + 1);
      for (double& weight : model.transitions.row(field)) {
        if (draws) weight = std::max(1e-12, draw_gamma(weight, random_));
      }
      model.transitions.row(field) /= model.transitions.row(field).sum();
    }
  }

 private:
  [[nodiscard]] double moves() const { return static_cast<double>(seen_.cols()); }

  /// Each move goes to the nearest of some that lie far apart, as k-means++ chooses them.
  void seed_parse() {
    parse_.assign(seen_.cols(), 0);
    Vector nearest = Vector::Ones(seen_.cols());
    for (Index field = 0; field < count_; ++field) {
      const Vector4d seed = seen_.col(choose(nearest, random_));
      for (Index move = 0; move < seen_.cols(); ++move) {
        const double square =
            (seen_.block<4, 1>(0, move) - seed).cwiseQuotient(scale_).squaredNorm();
        if (field > 0 && square >= nearest[move]) continue;
        nearest[move] = square;
        parse_[move] = field;
      }
    }
  }

  Field posterior(const Moments& own, bool draws) {
    const double weight = own.count + mean_weight;
    const Vector4d shift = own.sum / weight;
    Matrix4d scatter = own.squares - own.sum * shift.transpose();
    // Agents who stand quite still would otherwise give a field of no width.
    scatter.diagonal() += scale_.cwiseAbs2() * (covariance_weight * prior_width * prior_width +
                                                own.count * resolution * resolution);
    if (!draws) return field_of(mean_ + shift, scatter / (own.count + covariance_weight));

    // Bartlett's factor of a Wishart matrix.
    const double freedom = own.count + covariance_weight + 5;
    Matrix factor = Matrix::Zero(4, 4);
    Vector4d normal;
    for (Index row = 0; row < 4; ++row) {
      factor(row, row) =
          std::sqrt(2 * draw_gamma((freedom - static_cast<double>(row)) / 2, random_));
      for (Index column = 0; column < row; ++column) factor(row, column) = random_.normal();
      normal[row] = random_.normal();
    }
    const Matrix4d root = solve_lower(factor, cholesky(scatter).transpose()).transpose();
    return field_of(mean_ + shift + root * normal / std::sqrt(weight), root * root.transpose());
  }

  Index count_;
  RandomStream& random_;
  Matrix seen_;                   ///< the interacting moves
  std::vector<Range> stretches_;  ///< of successive ones
  Vector4d mean_;
  Vector4d scale_;
  Indices parse_;
};

/// With the fields numbered by falling frequency.
Indices renumbered(Indices parse, Index count) {
  Indices uses(count);
  for (const Index field : parse) ++uses[field];
  Indices order = indices_in({0, count});
  std::ranges::stable_sort(order, [&](Index a, Index b) { return uses[a] > uses[b]; });
  for (Index& field : parse) field = std::ranges::find(order, field) - order.begin();
  return parse;
}

}  // namespace

FieldModel learn_fields(std::span<const LabelledPair* const> pairs, Index count, Index sweeps,
                        RandomStream& random) {
  FieldModel model(count);
  learn_independence(pairs, model);
  Sampler sampler(pairs, count, random);
  Indices best;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const double likelihood = sampler.sweep();
    if (sweep > 0 && likelihood <= model.likelihood) continue;
    model.likelihood = likelihood;
    best = sampler.parse();
  }
  sampler.fit(renumbered(best, count), false, model);
  return model;
}

}  // namespace gyrus::agents
