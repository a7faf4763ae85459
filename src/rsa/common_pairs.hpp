#pragma once

#include "gyrus/rsa/compare.hpp"
#include "kernels.hpp"

namespace gyrus::rsa {

inline double dot(const Eigen::ArrayXf& first, const Eigen::ArrayXf& second) {
  return inner_product(first.data(), second.data(), first.size());
}

/// The same matrices, scored again over the pairs that all of them have.
std::vector<Scored> on_common_pairs(const std::vector<const Scored*>& matrices);

}  // namespace gyrus::rsa
