#pragma once

#include "rsa_scores.hpp"

// What a unit of the stage "compare" puts. Each record goes subject by subject, then layer by
// layer, then region by region.
namespace gyrus::analysis::similarity {

namespace kind {

inline std::string scores(Method method) {
  return name_of(method) + " scores";
}

inline std::string maxima(Method method) {
  return name_of(method) + " maxima";
}

inline std::string item_terms(Method method) {
  return name_of(method) + " item terms";
}

inline std::string depth_terms(Method method) {
  return name_of(method) + " depth terms";
}

inline constexpr const char* voxel_scores = "voxel scores";

}  // namespace kind

inline engine::Address voxel_address(const Study& study, const Batch& batch, Index subject,
                                     Index region) {
  engine::Address at = study.address(batch, {region, region + 1});
  at.subject = subject;
  return at;
}

}  // namespace gyrus::analysis::similarity
