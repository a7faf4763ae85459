#pragma once

#include <span>

#include "gyrus/compute/block.hpp"

// The passes of LeaveOneOut over samples x voxels in the host's memory.
namespace gyrus::stats {

/// Of a subject's values and of the others' sum.
struct Moments {
  enum Row : Index { own, other, own_squares, other_squares, products, count };
};

void add_rows(compute::Block values, compute::Block sums);

/// Z-scores each column, clips it and centres it again, so that no spike or noisy stretch rules a
/// test. A constant column becomes zero.
void level(compute::Block values, compute::Block out);

/// Over the given rows, where the others' sum is `all` - `own`.
void sum_moments(compute::Block own, compute::Block all, std::span<const Index> rows,
                 compute::Block moments);

/// Adds each row of own (all - own) to its term, unless that is -1.
void add_products(compute::Block own, compute::Block all, std::span<const Index> term_of_row,
                  compute::Block terms);

}  // namespace gyrus::stats
