#pragma once

#include "classifiers.hpp"
#include "kernels.hpp"

// The losses of the linear classifiers, as functions of their scores: classes x training patterns.
namespace gyrus::decode {

class Loss {
 public:
  virtual ~Loss() = default;

  /// False if each class is a problem of its own.
  [[nodiscard]] virtual bool couples_classes() const = 0;
  /// Sets the scores of zero weights, from an origin of the loss's choosing.
  virtual void start(const Indices& labels, compute::Block scores) = 0;
  /// Writes the first derivatives at these scores, and keeps the second.
  virtual void differentiate(compute::Block scores, compute::Block slopes) = 0;
  /// The second derivatives times a change of the scores.
  virtual void curve(compute::Block change, compute::Block out) const = 0;
  /// The diagonal of the second derivatives.
  virtual void curvatures(compute::Block out) const = 0;
};

/// Each class against the rest. Scores count from their targets of 1 and -1: with many voxels the
/// errors are too small for single precision to hold them beside a target.
class SquaredHinge : public Loss {
 public:
  SquaredHinge(Index classes, Index width)
      : targets_(zeros(classes, width)), curvatures_(zeros(classes, width)) {}

  [[nodiscard]] bool couples_classes() const override { return false; }

  void start(const Indices& labels, compute::Block scores) override {
    auto targets = view(targets_.block());
    targets.leftCols(std::ssize(labels)).setConstant(-1);
    for (Index i = 0; i < std::ssize(labels); ++i) targets(labels[i], i) = 1;
    view(scores) = -targets;
  }

  void differentiate(compute::Block scores, compute::Block slopes) override {
    kernels::hinge_curvature(scores, targets_.block(), curvatures_.block());
    curve(scores, slopes);
  }

  void curve(compute::Block change, compute::Block out) const override {
    cpu().multiply_elements(curvatures_.block(), change, out);
  }

  void curvatures(compute::Block out) const override { cpu().copy(curvatures_.block(), out); }

 private:
  compute::Buffer targets_;
  compute::Buffer curvatures_;
};

/// Of the softmax over all classes.
class CrossEntropy : public Loss {
 public:
  CrossEntropy(Index classes, Index width) : probabilities_(zeros(classes, width)) {}

  [[nodiscard]] bool couples_classes() const override { return true; }

  void start(const Indices& labels, compute::Block scores) override {
    labels_ = labels;
    cpu().clear(scores);
  }

  void differentiate(compute::Block scores, compute::Block slopes) override {
    kernels::softmax(scores, probabilities_.block());
    cpu().copy(probabilities_.block(), slopes);
    for (Index i = 0; i < std::ssize(labels_); ++i) slopes.row(labels_[i]).data[i] -= 1;
  }

  void curve(compute::Block change, compute::Block out) const override {
    kernels::softmax_change(probabilities_.block(), change, out);
  }

  void curvatures(compute::Block out) const override {
    const auto p = view(probabilities_.block());
    view(out) = p.array() * (1 - p.array());
  }

 private:
  Indices labels_;
  compute::Buffer probabilities_;
};

}  // namespace gyrus::decode
