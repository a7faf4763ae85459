#pragma once

#include "gyrus/compute/block.hpp"

// Device's arithmetic for the widest vectors that this processor has. A voxel is a vector lane
// and its sums run in a fixed order, so its result does not depend on its neighbours.
namespace gyrus::compute::cpu {

void multiply(Block a, Block b, Block out, Update update);
void multiply_elements(Block a, Block b, Block out);
void add_forms(const Forms& forms, Block losses);
void find_least(Block values, Block out);
void multiply_pairs(Block x, Index groups, Index reach, Block out);
void tally(Block draws, Block summary, Block maxima);
const char* instruction_set();

}  // namespace gyrus::compute::cpu
