#pragma once

#include <array>
#include <span>

#include "gyrus/core/matrix.hpp"

namespace gyrus::rsa {

/// A dissimilarity matrix: its upper triangle, row by row. NaN marks a pair without a value.
using Rdm = Eigen::ArrayXf;

constexpr Index pair_count(Index items) {
  return items * (items - 1) / 2;
}

Index item_count(Index pairs);

/// Where the pairs of `item` with all later items lie.
constexpr Range pairs_after(Index item, Index items) {
  return {pair_count(items) - pair_count(items - item),
          pair_count(items) - pair_count(items - item - 1)};
}

/// Of two different items, in either order.
constexpr Index pair_of(Index first, Index second, Index items) {
  const Index low = std::min(first, second);
  return pairs_after(low, items).begin + std::max(first, second) - low - 1;
}

/// The matrix of `distance(i, j)` for i < j.
template <typename Distance>
Rdm make_rdm(Index items, const Distance& distance) {
  Rdm rdm(pair_count(items));
  for (Index i = 0, pair = 0; i < items; ++i) {
    for (Index j = i + 1; j < items; ++j) rdm[pair++] = static_cast<float>(distance(i, j));
  }
  return rdm;
}

/// The matrix of these items, in this order. Where an item comes more than once, as in a
/// bootstrap, the pairs of it with itself are left out, and the result is only a list of values.
Rdm among(const Rdm& rdm, const Indices& items);

/// Per item, the sum over its pairs.
Eigen::ArrayXf item_sums(const Eigen::Ref<const Rdm>& rdm);

/// Each pair over the matrices that have it.
class MeanRdm {
 public:
  /// A weight of -1 takes a matrix out again.
  void add(const Rdm& rdm, double weight = 1);
  [[nodiscard]] Rdm mean() const { return (count_ > 0).select(sum_ / count_, NAN).cast<float>(); }

 private:
  Array sum_, count_;
};

/// An odd-one-out trial: the odd item first.
using Triplet = std::array<Index, 3>;

/// For each pair, the share of its trials in which one of the two was the odd one out.
Rdm triplet_rdm(Index items, std::span<const Triplet> trials);

/// The share of the trials in which the closest pair by `rdm` leaves out the odd item. Ties share
/// the credit.
double triplet_accuracy(const Rdm& rdm, std::span<const Triplet> trials);

}  // namespace gyrus::rsa
