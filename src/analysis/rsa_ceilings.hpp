#pragma once

#include "rsa_study.hpp"

// How well any model could do.
namespace gyrus::analysis::similarity {

/// The group has the split-half comparison of its mean matrices, and the mean of the subjects'
/// bounds.
struct Ceiling {
  double split_half = NAN;
  double lower = NAN, upper = NAN;

  /// Spearman and Brown's, for all the data.
  [[nodiscard]] double reliability() const {
    return split_half <= 0 ? 0 : 2 * split_half / (1 + split_half);
  }
};

struct Ceilings {
  Ceiling all, test;  ///< by the items that they are over
};

engine::Stage ceiling_stage(const SharedStudy& study);

/// Per region.
std::vector<Ceilings> read_ceilings(const Study& study, engine::Records& records, Index subject);

}  // namespace gyrus::analysis::similarity
