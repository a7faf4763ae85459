#pragma once

#include <span>
#include <vector>

#include "gyrus/core/matrix.hpp"

// Leave-two-out matching (Mitchell et al., 2008) without refits. Ridge with the residual maker A
// leaves the errors A_PP^-1 (AY)_P on a held-out pair P. So predictions, patterns and the training
// mean all lie in the span of y_i, y_j, (AY)_i and (AY)_j, and voxels enter through YY' alone.
namespace gyrus::semantics {

/// Two phrases that are held out together.
struct Pair {
  Index first;
  Index second;
};

/// By the first phrase, then by the second, which is the larger.
std::vector<Pair> all_pairs(Index phrases);

/// I - H, for the hat matrix H of ridge with an intercept.
Matrix residual_maker(const Matrix& features, double penalty);

/// Scores pairs on one set of voxels. A score is 1 if the right assignment of predictions to
/// patterns has the larger sum of cosines, 0 if the wrong one has, and 1/2 for a tie.
class Matcher {
 public:
  /// `products` holds the inner products of some patterns. The first are the phrases', one per row
  /// of `residuals`, and they sum to zero. All three arguments must outlive the matcher.
  Matcher(const Matrix& residuals, const Matrix& products, std::span<const Pair> pairs);

  /// Per order, the sum of the pairs' scores where phrase i has the features of phrase order[i].
  [[nodiscard]] Vector summed_scores(std::span<const Indices> orders) const;

  /// Adds the pairs' scores to `scores` where a phrase's pattern is replaced by each of its
  /// `stand_ins`, which are rows of `products`, in turn.
  void add_scores_of(const std::vector<Indices>& stand_ins, Matrix& scores) const;

 private:
  class Predictions;

  /// Calls use(order, pair, predictions), which may show the first `patterns` patterns.
  template <typename Use>
  void predict(std::span<const Indices> orders, Index patterns, const Use& use) const;

  const Matrix& residuals_;
  const Matrix& products_;
  std::span<const Pair> pairs_;
  Indices held_out_;  ///< the phrases in any pair
  Indices place_;     ///< of each phrase among those
};

}  // namespace gyrus::semantics
