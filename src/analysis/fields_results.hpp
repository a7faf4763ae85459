#pragma once

#include "fields_study.hpp"

namespace gyrus::analysis::fields {

/// From the records of each split's "chances", and the last split's "details" and "weights".
void add_results(engine::Job& job, const std::shared_ptr<const Study>& study);

}  // namespace gyrus::analysis::fields
