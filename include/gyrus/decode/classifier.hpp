#pragma once

#include <memory>

#include "gyrus/core/matrix.hpp"

namespace gyrus::decode {

/// docs/decoding.md names the estimator of scikit-learn that each one matches.
enum class Kind { naive_bayes, svm, logistic, correlation };

struct Method {
  Kind kind = Kind::naive_bayes;
  double cost = 1;          ///< C of the SVM and of logistic regression
  Index stable_voxels = 0;  ///< to choose in each training set; 0: use all
};

/// One training set and one test set. It prepares what does not depend on the labels, once for all
/// the draws of a null.
class Classifier {
 public:
  virtual ~Classifier() = default;

  /// Trains on these labels, among which is every class. Fills classes x test patterns; the
  /// highest score wins.
  virtual void score(const Indices& labels, Eigen::MatrixXf& scores) = 0;
};

/// `train` and `test` are patterns x voxels.
std::unique_ptr<Classifier> make_classifier(const Method& method, Index classes, Matrix train,
                                            Matrix test);

}  // namespace gyrus::decode
