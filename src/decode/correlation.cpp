#include "classifiers.hpp"
#include "gyrus/core/linalg.hpp"

namespace gyrus::decode {
namespace {

/// The inner products of a class's mean pattern are sums of those of its members, so a draw costs
/// nothing per voxel.
class Correlation : public Classifier {
 public:
  Correlation(Index classes, Matrix train, Matrix test) : members_(classes) {
    train.colwise() -= Vector(train.rowwise().mean());
    test.colwise() -= Vector(test.rowwise().mean());
    within_ = kernel(train);
    across_ = test * train.transpose();
    const Array norms = test.rowwise().norm();
    across_.array().colwise() *= (norms > 0).select(norms.inverse(), 0);
  }

  void score(const Indices& labels, Eigen::MatrixXf& scores) override {
    for (Indices& members : members_) members.clear();
    for (Index row = 0; row < std::ssize(labels); ++row) members_[labels[row]].push_back(row);
    scores.resize(std::ssize(members_), across_.rows());
    for (Index label = 0; label < scores.rows(); ++label) {
      double squares = 0;
      products_.setZero(across_.rows());
      for (const Index member : members_[label]) {
        products_ += across_.col(member).array();
        for (const Index other : members_[label]) squares += within_(other, member);
      }
      const double scale = squares > 0 ? 1 / std::sqrt(squares) : 0;
      // Raw patterns all correlate near 1, where single precision could not rank them.
      scores.row(label) = (scale * products_ - 1).cast<float>();
    }
  }

 private:
  Matrix within_;
  Matrix across_;  ///< test x train
  std::vector<Indices> members_;
  Array products_;
};

}  // namespace

std::unique_ptr<Classifier> make_correlation(Index classes, Matrix train, Matrix test) {
  return std::make_unique<Correlation>(classes, std::move(train), std::move(test));
}

}  // namespace gyrus::decode
