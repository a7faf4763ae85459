#include <utility>

#include "gyrus/core/linalg.hpp"
#include "losses.hpp"

// The SVM and logistic regression minimise |weights|^2 / (2 C) + loss. The weights lie in the span
// of the training patterns, so the eigenvectors of their Gram matrix turn any number of voxels into
// at most as many axes as patterns. All draws share these, and in them a diagonal is a good
// preconditioner for nonlinear conjugate gradients.
namespace gyrus::decode {
namespace {

using compute::Block;
using compute::Buffer;
using compute::Update;
using PerClass = Eigen::ArrayXf;

/// The penalty makes the gradient a bound on the weights' error, which ends below this share.
constexpr float tolerance = 5e-4F;
/// What may be left of the slope at the end of a step.
constexpr float slack = 0.3F;
/// Curvature gathers in a few patterns, so most directions see less than its mean.
constexpr float typical_curvature = 0.3F;
/// Far more than convergence takes; rounding error may keep the tolerance out of reach.
constexpr Index most_steps = 5000;
constexpr Index most_lengths = 30;

PerClass ratio(const PerClass& a, const PerClass& b) {
  return (b > 0).select(a / b, 0);
}

void add_scaled(const Buffer& a, const PerClass& scales, const Buffer& b, const Buffer& out) {
  kernels::add_scaled(a.block(), scales.data(), b.block(), out.block());
}

/// Axis 0 is the intercept.
struct Axes {
  Axes(Matrix train_voxels, Matrix test_voxels, double cost, bool penalises_intercept) {
    const Eigen::ArrayXXd variances = centre_voxels(train_voxels, test_voxels);
    const RowVector scales = (variances > 0).select(variances.rsqrt(), 0);
    train_voxels *= scales.asDiagonal();
    test_voxels *= scales.asDiagonal();
    const Eigensystem gram = principal_axes(train_voxels);
    const Vector lengths = gram.values.cwiseSqrt();
    const Index count = lengths.size();

    Matrix coordinates = Matrix::Ones(train_voxels.rows(), count + 1);
    coordinates.rightCols(count) = gram.vectors * lengths.asDiagonal();
    train = padded(coordinates);
    train_transposed = padded(coordinates.transpose());
    spectrum = padded(coordinates.colwise().squaredNorm());
    penalties = padded(RowVector::Constant(train.block().columns, 1 / cost));
    if (!penalises_intercept) penalties.block().data[0] = 0;

    coordinates.setOnes(test_voxels.rows(), count + 1);
    coordinates.rightCols(count) =
        test_voxels * train_voxels.transpose() * gram.vectors * lengths.cwiseInverse().asDiagonal();
    test_transposed = padded(coordinates.transpose());
    tested = test_voxels.rows();
  }

  Buffer train;  ///< patterns x axes
  Buffer train_transposed;
  Buffer test_transposed;
  Buffer spectrum;   ///< one row
  Buffer penalties;  ///< likewise
  Index tested;
};

/// Two classes have one vector of weights in the usual model, which a softmax splits into halves.
double cost_of(const Method& method, Index classes) {
  return method.kind == Kind::logistic && classes == 2 ? method.cost / 2 : method.cost;
}

/// A buffer's row, as if repeated.
Block repeated(const Buffer& buffer, Index rows) {
  return {buffer.block().data, rows, buffer.block().columns, 0};
}

class Linear : public Classifier {
 public:
  Linear(const Method& method, Index classes, Matrix train, Matrix test)
      : classes_(classes),
        axes_(std::move(train), std::move(test), cost_of(method, classes),
              method.kind == Kind::svm) {
    if (method.kind == Kind::svm) {
      loss_ = std::make_unique<SquaredHinge>(classes, scores_.block().columns);
    } else {
      loss_ = std::make_unique<CrossEntropy>(classes, scores_.block().columns);
    }
  }

  void score(const Indices& labels, Eigen::MatrixXf& scores) override {
    cpu().clear(weights_.block());
    loss_->start(labels, scores_.block());
    loss_->differentiate(scores_.block(), slopes_.block());
    descent_ = PerClass::Zero(classes_);
    for (Index step = 0; step < most_steps && find_gradient(); ++step) {
      // The curvature soon settles.
      if (step < 2 || step % 4 == 0) find_preconditioner(step == 0 ? 1 : typical_curvature);
      find_direction();
      move();
    }
    to_scores(weights_, axes_.test_transposed, test_scores_);
    scores = view(test_scores_.block()).leftCols(axes_.tested);
  }

 private:
  /// Per problem: each class's own, or the sum over all where the loss couples them.
  [[nodiscard]] PerClass inner(Block a, Block b) const {
    PerClass products(classes_);
    kernels::row_products(a, b, products.data());
    if (loss_->couples_classes()) products.setConstant(products.sum());
    return products;
  }

  [[nodiscard]] PerClass inner(const Buffer& a, const Buffer& b) const {
    return inner(a.block(), b.block());
  }

  static void to_scores(const Buffer& weights, const Buffer& axes, const Buffer& out) {
    cpu().multiply(weights.block().strip({0, axes.block().rows}), axes.block(), out.block(),
                   Update::assign);
  }

  void penalise(const Buffer& weights, const Buffer& out) const {
    cpu().multiply_elements(weights.block(), repeated(axes_.penalties, classes_), out.block());
  }

  void add_to_weights(const Buffer& per_pattern, const Buffer& out) const {
    const Block train = axes_.train.block();
    cpu().multiply(per_pattern.block().strip({0, train.rows}), train, out.block(), Update::add);
  }

  /// False once all problems are solved.
  bool find_gradient() {
    std::swap(gradient_, last_gradient_);
    penalise(weights_, gradient_);
    const PerClass pull = inner(gradient_, gradient_);
    add_to_weights(slopes_, gradient_);
    // Where the best weights are zero, rounding error exceeds any share of them.
    const PerClass rounding = 1e-12F * inner(slopes_, slopes_);
    unsolved_ =
        (inner(gradient_, gradient_) > tolerance * tolerance * pull + rounding).cast<float>();
    return unsolved_.any();
  }

  /// As if all patterns had this share of the mean curvature, which makes the Hessian diagonal.
  void find_preconditioner(float share) {
    loss_->curvatures(curved_.block());
    const Index count = axes_.train.block().rows * (loss_->couples_classes() ? classes_ : 1);
    // The intercept's axis is 1 for each pattern and 0 in the padding.
    const PerClass mean =
        (share * inner(curved_.block(), repeated(axes_.train_transposed, classes_)) / count)
            .max(1e-12F);
    kernels::invert_curvature(axes_.penalties.block(), mean.data(), axes_.spectrum.block(),
                              preconditioner_.block());
  }

  /// By Polak and Ribiere's rule. It points uphill, and lengths along it are negative.
  void find_direction() {
    cpu().multiply_elements(preconditioner_.block(), gradient_.block(), spare_.block());
    const PerClass before = std::exchange(descent_, inner(spare_, gradient_));
    const PerClass kept = ratio(descent_ - inner(spare_, last_gradient_), before).max(0);
    add_scaled(spare_, unsolved_ * kept, direction_, direction_);
    to_scores(direction_, axes_.train_transposed, score_change_);
  }

  /// To near the lowest point along the direction, by Newton's method within a bracket.
  void move() {
    penalise(direction_, spare_);
    const PerClass penalty_slope = inner(weights_, spare_);
    const PerClass penalty_curvature = inner(direction_, spare_);
    PerClass length = PerClass::Zero(classes_);
    const auto find_slope = [&] {
      return PerClass(unsolved_ *
                      (penalty_slope + length * penalty_curvature + inner(slopes_, score_change_)));
    };
    PerClass slope = find_slope();
    const PerClass flat = slack * slope.abs();
    PerClass low = PerClass::Constant(classes_, -INFINITY);
    PerClass high = -low;
    for (Index tries = 0; tries == 0 || (tries < most_lengths && (slope.abs() > flat).any());
         ++tries) {
      loss_->curve(score_change_.block(), curved_.block());
      const PerClass next =
          length - ratio(slope, penalty_curvature + inner(curved_, score_change_));
      low = (slope < 0).select(length, low);
      high = (slope > 0).select(length, high);
      const auto bracketed = (next > low && next < high) || next == length;
      length = (slope.abs() > flat).select(bracketed.select(next, (low + high) / 2), length);
      add_scaled(scores_, length, score_change_, trial_);
      loss_->differentiate(trial_.block(), slopes_.block());
      slope = find_slope();
    }
    add_scaled(weights_, length, direction_, weights_);
    std::swap(scores_, trial_);
  }

  [[nodiscard]] Buffer per_column_of(const Buffer& other) const {
    return zeros(classes_, other.block().columns);
  }

  Index classes_;
  Axes axes_;
  std::unique_ptr<Loss> loss_;
  PerClass unsolved_;  ///< 1 or 0
  PerClass descent_;   ///< the gradient's squared length under the preconditioner
  // Classes x axes.
  Buffer weights_ = per_column_of(axes_.train);
  Buffer gradient_ = per_column_of(axes_.train);
  Buffer direction_ = per_column_of(axes_.train);
  Buffer last_gradient_ = per_column_of(axes_.train);
  Buffer preconditioner_ = per_column_of(axes_.train);
  Buffer spare_ = per_column_of(axes_.train);
  // Classes x patterns.
  Buffer scores_ = per_column_of(axes_.train_transposed);
  Buffer slopes_ = per_column_of(axes_.train_transposed);
  Buffer score_change_ = per_column_of(axes_.train_transposed);  ///< by the direction
  Buffer trial_ = per_column_of(axes_.train_transposed);
  Buffer curved_ = per_column_of(axes_.train_transposed);
  Buffer test_scores_ = per_column_of(axes_.test_transposed);
};

}  // namespace

std::unique_ptr<Classifier> make_linear(const Method& method, Index classes, Matrix train,
                                        Matrix test) {
  return std::make_unique<Linear>(method, classes, std::move(train), std::move(test));
}

}  // namespace gyrus::decode
