#include "classifiers.hpp"
#include "kernels.hpp"

namespace gyrus::decode {
namespace {

/// The share of the largest variance that is added to all, as in scikit-learn.
constexpr float smoothing = 1e-9F;

class NaiveBayes : public Classifier {
 public:
  NaiveBayes(Index classes, Matrix train, Matrix test) : members_(classes) {
    const double largest = centre_voxels(train, test).maxCoeff();
    const double scale = largest > 0 ? 1 / std::sqrt(largest) : 1;
    train_ = padded(scale * train, kernels::widest);
    test_ = padded(scale * test, kernels::widest);
    gaussian_ = zeros(3, train_.block().columns);
    // With a variance of 1, the padding adds nothing to a density.
    view(gaussian_.block()).row(0).setOnes().head(train.cols()).setConstant(smoothing);
    for (Index count = 0; count <= train.rows(); ++count)
      log_counts_.push_back(std::log(static_cast<float>(count)));
  }

  void score(const Indices& labels, Eigen::MatrixXf& scores) override {
    for (std::vector<const float*>& members : members_) members.clear();
    const compute::Block train = train_.block();
    for (Index row = 0; row < train.rows; ++row)
      members_[labels[row]].push_back(train.row(row).data);
    scores.resize(std::ssize(members_), test_.block().rows);
    for (Index label = 0; label < scores.rows(); ++label) {
      const float peak = log_counts_[members_[label].size()] +
                         kernels::fit_gaussian(members_[label], gaussian_.block());
      kernels::log_densities(test_.block(), gaussian_.block(), peak, &scores(label, 0),
                             scores.rows());
    }
  }

 private:
  compute::Buffer train_;
  compute::Buffer test_;
  compute::Buffer gaussian_;
  std::vector<std::vector<const float*>> members_;
  std::vector<float> log_counts_;  ///< the priors, but for a constant
};

}  // namespace

std::unique_ptr<Classifier> make_naive_bayes(Index classes, Matrix train, Matrix test) {
  return std::make_unique<NaiveBayes>(classes, std::move(train), std::move(test));
}

}  // namespace gyrus::decode
