#include "gyrus/engine/schedule.hpp"

#include <gtest/gtest.h>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/quantities.hpp"
#include "gyrus/engine/run.hpp"
#include "support/properties.hpp"

namespace gyrus::engine {
namespace {

using test::draw;
using test::expect_always;

/// Costs are whole numbers, so that sums are exact, and differ a thousandfold.
std::vector<Unit> draw_units() {
  std::vector<Unit> units;
  for (Index setup = draw(0, 6); setup > 0; --setup) {
    const auto setup_cost = static_cast<double>(draw(0, 3) * draw(0, 500));
    for (Index count = draw(1, 7); count > 0; --count) {
      const auto cost = static_cast<double>(draw(0, 4) << draw(0, 10));
      units.push_back({.cost = cost, .setup = setup, .setup_cost = setup_cost});
    }
  }
  return units;
}

double cost_by_walking(const std::vector<Unit>& units, Range stretch) {
  double cost = 0;
  for (const Index i : indices_in(stretch)) {
    const bool prepares = i == stretch.begin || units[i].setup != units[i - 1].setup;
    cost += units[i].cost + (prepares ? units[i].setup_cost : 0);
  }
  return cost;
}

/// Tries every way to cut the units into stretches.
double best_makespan(const std::vector<Unit>& units, Index ranks) {
  std::vector<double> best(units.size() + 1, INFINITY);
  best[0] = 0;
  for (Index rank = 0; rank < ranks; ++rank) {
    for (Index end = std::ssize(units); end > 0; --end) {
      for (Index cut = 0; cut < end; ++cut) {
        best[end] = std::min(best[end], std::max(best[cut], cost_by_walking(units, {cut, end})));
      }
    }
  }
  return best.back();
}

TEST(Schedule, DealsEveryUnitOnceAndNoOtherCutsEndSooner) {
  expect_always([] {
    const std::vector<Unit> units = draw_units();
    const Index ranks = draw(1, 12);
    const Schedule schedule(units);
    const std::vector<Range> stretches = schedule.deal(ranks);
    RC_ASSERT(std::ssize(stretches) == ranks);
    Index next = 0;
    double dearest = 0;
    for (const Range stretch : stretches) {
      RC_ASSERT(stretch.begin == std::exchange(next, stretch.end));
      RC_ASSERT(schedule.cost(stretch) == cost_by_walking(units, stretch));
      dearest = std::max(dearest, schedule.cost(stretch));
    }
    RC_ASSERT(next == std::ssize(units));
    RC_ASSERT(dearest == best_makespan(units, ranks));
  });
}

TEST(Schedule, SparesOnlyAnEndThatAnIdleRankFinishesSooner) {
  expect_always([] {
    const std::vector<Unit> units = draw_units();
    const Index begin = draw(0, std::ssize(units) + 1);
    const Range left{begin, draw(begin, std::ssize(units) + 1)};
    const Range spare = Schedule(units).spare(left);
    RC_ASSERT(spare.end == left.end);
    RC_ASSERT(spare.empty() || spare.begin > left.begin);
    RC_ASSERT(spare.empty() || cost_by_walking(units, spare) < cost_by_walking(units, left));
  });
}

TEST(Schedule, SparesHalfOfEqualUnitsUnlessTheirSetupIsDear) {
  EXPECT_EQ(Schedule(std::vector(11, Unit{.cost = 1})).spare({1, 11}), (Range{6, 11}));
  EXPECT_TRUE(Schedule(std::vector(11, Unit{.cost = 1, .setup_cost = 20})).spare({1, 11}).empty());
}

TEST(Shard, EveryStrandHasOneOwner) {
  expect_always([] {
    const Job job{.strands = draw(1, 60)};
    const Index count = draw(1, 100);
    Index next = 0;
    for (Index index = 0; index < count; ++index) {
      for (const Index strand : indices_in(Shard{index, count}.of(job))) {
        RC_ASSERT(strand == next++);
        RC_ASSERT(Shard::owning(strand, job, count) == index);
      }
    }
    RC_ASSERT(next == job.strands);
  });
}

TEST(Quantities, MemoryIsReadAsSlurmReadsIt) {
  EXPECT_EQ(parse_bytes("500"), 500 * 0x1p20);
  EXPECT_EQ(parse_bytes("1.5g"), 1.5 * 0x1p30);
  EXPECT_EQ(parse_bytes("64 KiB"), 0x1p16);
  for (const char* text : {"", "0", "-1G", "2X", "G", "1e9"}) {
    EXPECT_THROW(parse_bytes(text), InputError) << text;
  }
}

}  // namespace
}  // namespace gyrus::engine
