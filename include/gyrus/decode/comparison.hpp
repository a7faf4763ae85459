#pragma once

#include "gyrus/decode/task.hpp"

namespace gyrus::decode {

/// Per partition: the rank accuracy among the classes that it marks 1, less that among the classes
/// that it marks 0. The first is the observed one. Its two sets are first brought about as close as
/// random ones would be, since a gap between them would help to decode the mixed sets of a draw.
std::vector<double> compare_sets(const Task& task, const Method& method, Tile patterns,
                                 const Array& offsets, const std::vector<Indices>& partitions);

}  // namespace gyrus::decode
