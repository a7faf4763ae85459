#include "gyrus/rsa/rdm.hpp"

#include <cmath>

namespace gyrus::rsa {

Index item_count(Index pairs) {
  return std::lround((1 + std::sqrt(1 + 8 * static_cast<double>(pairs))) / 2);
}

Rdm among(const Rdm& rdm, const Indices& items) {
  const Index all = item_count(rdm.size());
  Rdm part(pair_count(std::ssize(items)));
  Index count = 0;
  for (auto first = items.begin(); first != items.end(); ++first) {
    for (auto second = first + 1; second != items.end(); ++second) {
      if (*first != *second) part[count++] = rdm[pair_of(*first, *second, all)];
    }
  }
  part.conservativeResize(count);
  return part;
}

Eigen::ArrayXf item_sums(const Eigen::Ref<const Rdm>& rdm) {
  const Index items = item_count(rdm.size());
  Eigen::ArrayXf sums = Eigen::ArrayXf::Zero(items);
  Eigen::ArrayXf row(items);
  for (Index item = 0; item + 1 < items; ++item) {
    const Range pairs = pairs_after(item, items);
    // Copied, since the order of Eigen's sums follows the alignment.
    row.head(pairs.size()) = rdm.segment(pairs.begin, pairs.size());
    sums[item] += row.head(pairs.size()).sum();
    sums.tail(pairs.size()) += row.head(pairs.size());
  }
  return sums;
}

void MeanRdm::add(const Rdm& rdm, double weight) {
  if (sum_.size() == 0) sum_ = count_ = Array::Zero(rdm.size());
  for (Index pair = 0; pair < rdm.size(); ++pair) {
    if (std::isnan(rdm[pair])) continue;
    sum_[pair] += weight * rdm[pair];
    count_[pair] += weight;
  }
}

Rdm triplet_rdm(Index items, std::span<const Triplet> trials) {
  Rdm shown = Rdm::Zero(pair_count(items));
  Rdm parted = shown;
  for (const auto& [odd, first, second] : trials) {
    ++shown[pair_of(first, second, items)];
    for (const Index other : {first, second}) {
      ++shown[pair_of(odd, other, items)];
      ++parted[pair_of(odd, other, items)];
    }
  }
  return parted / shown;
}

double triplet_accuracy(const Rdm& rdm, std::span<const Triplet> trials) {
  const Index items = item_count(rdm.size());
  double credit = 0;
  double counted = 0;
  for (const auto& [odd, first, second] : trials) {
    const Eigen::Array3f sides(rdm[pair_of(first, second, items)], rdm[pair_of(odd, first, items)],
                               rdm[pair_of(odd, second, items)]);
    if (sides.hasNaN()) continue;
    ++counted;
    if (sides[0] == sides.minCoeff())
      credit += 1 / static_cast<double>((sides == sides[0]).count());
  }
  return credit / counted;
}

}  // namespace gyrus::rsa
