#pragma once

#include "bands.hpp"

namespace gyrus::analysis {

/// Notes on the features that the others nearly explain, whose unique maps will be weak.
std::vector<std::string> describe_collinearity(const config::Settings& settings,
                                               const Bands& bands);

}  // namespace gyrus::analysis
