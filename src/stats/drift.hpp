#pragma once

#include "gyrus/stats/autoregression.hpp"
#include "gyrus/stats/blocks.hpp"

namespace gyrus::stats {

struct NoiseModel {
  Matrix basis;  ///< the given one, followed by the drift
  Autoregression noise;
};

/// Noise that wanders over minutes ties distant blocks together, and a slow feature then matches it
/// by chance. So slow cosines join `basis` for as long as whitening leaves them too much power,
/// unless they would take all of the `tested` columns with them.
NoiseModel fit_noise(const Matrix& basis, const Matrix& tested, const Matrix& probes,
                     const Sampling& sampling);

}  // namespace gyrus::stats
