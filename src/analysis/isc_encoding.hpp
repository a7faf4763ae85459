#pragma once

#include "mapping_study.hpp"

namespace gyrus::analysis::isc {

/// Adds what [isc] and [ceiling] ask for to an encoding job that is otherwise complete.
void extend_encoding(engine::Job& job, const mapping::SharedStudy& encoding);

}  // namespace gyrus::analysis::isc
