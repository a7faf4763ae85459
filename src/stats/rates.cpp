#include "gyrus/stats/rates.hpp"

#include <cmath>

namespace gyrus::stats {

Rate mean_rate(const Array& shares) {
  constexpr double z = 1.959964;
  const double mean = shares.mean();
  const double variance = (shares - mean).square().mean();
  const double flips =
      static_cast<double>(shares.size()) * (variance > 1e-20 ? mean * (1 - mean) / variance : 1);
  const double pull = z * z / flips;
  const double centre = (mean + pull / 2) / (1 + pull);
  const double margin = std::sqrt(pull * (mean * (1 - mean) + pull / 4)) / (1 + pull);
  return {mean, std::max(0.0, centre - margin), std::min(1.0, centre + margin)};
}

}  // namespace gyrus::stats
