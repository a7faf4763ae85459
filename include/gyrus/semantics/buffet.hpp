#pragma once

#include "gyrus/core/matrix.hpp"
#include "gyrus/core/random.hpp"

// The linear-Gaussian latent feature model of Griffiths and Ghahramani (2005): X = ZA + noise,
// with a binary Z from the Indian buffet process and Gaussian A, which is integrated out.
namespace gyrus::semantics {

struct BuffetState {
  Matrix features;           ///< Z: items x features, none of them empty
  double concentration = 1;  ///< alpha; its prior is Gamma(1, 1)
  double noise = 1;          ///< a standard deviation; its logarithm is standard normal a priori
  double feature_scale = 1;  ///< that of A, likewise
};

/// One Markov chain. Columns of `data`, items x dimensions, should have about unit variance.
class BuffetChain {
 public:
  BuffetChain(const Matrix& data, RandomStream random);

  /// Keeps the state.
  void set_data(const Matrix& data);
  /// Updates every item's features, recombines some features, and updates the hyperparameters.
  void sweep();

  [[nodiscard]] const BuffetState& state() const { return state_; }
  /// Of the data and the state, up to a constant.
  [[nodiscard]] double log_density() const { return log_density(state_); }

 private:
  [[nodiscard]] double log_density(const BuffetState& state) const;
  void update_item(Index item);
  void update_by_proposals();

  RandomStream random_;
  Matrix data_;  ///< or a narrower matrix with the same XX'
  double dimensions_ = 0;
  BuffetState state_;
};

/// Gelman and Rubin's potential scale reduction of draws x chains, each chain split in two. It is
/// near 1 where the chains agree.
double split_r_hat(const Matrix& traces);

}  // namespace gyrus::semantics
