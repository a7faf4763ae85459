#include "gyrus/stats/leave_one_out.hpp"

#include <set>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/core/random.hpp"
#include "gyrus/stats/repeats.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

using stats::LeaveOneOut;
using stats::TermPlan;

constexpr Index voxels = 3;

std::vector<Range> any_runs(Index most_runs) {
  Indices lengths(draw(1, most_runs + 1));
  for (Index& length : lengths) length = draw(4, 400);
  return ranges_of_lengths(lengths);
}

std::vector<Tile> any_subjects(Index samples) {
  RandomStream random(draw(0, 1000), "subjects");
  std::vector<Tile> subjects(draw(2, 7));
  for (Tile& y : subjects)
    y = Tile::NullaryExpr(samples, voxels, [&] { return static_cast<float>(random.normal()); });
  return subjects;
}

LeaveOneOut compare(const TermPlan& plan, const std::vector<Tile>& subjects) {
  const Index count = std::ssize(subjects);
  return {plan,
          {.terms = true, .teams = count},
          count,
          compute::voxel_multiple,
          [&](Index subject, Range rows) {
            return compute::padded(subjects[subject].middleRows(rows.begin, rows.size()));
          }};
}

TEST(TermPlan, UsesEveryTermInBothWaysAndCrossesNoRun) {
  expect_always(
      [] {
        const std::vector<Range> runs = any_runs(draw(0, 2) == 0 ? 3 : 200);
        const TermPlan plan(runs);
        std::set<Index> by_time;
        std::set<Index> by_frequency;
        Index end = 0;
        for (const Range segment : plan.segments()) {
          RC_ASSERT(segment.begin == end && segment.size() <= TermPlan::longest_segment);
          RC_ASSERT(std::ranges::any_of(
              runs, [&](Range run) { return run.overlap(segment) == segment; }));
          by_time.insert(plan.of_samples(segment).begin(), plan.of_samples(segment).end());
          by_frequency.insert(plan.of_cosines(segment).begin(), plan.of_cosines(segment).end());
          end = segment.end;
        }
        by_frequency.erase(-1);
        RC_ASSERT(end == runs.back().end && std::ssize(by_time) == plan.terms());
        RC_ASSERT(by_time == by_frequency && *by_time.rbegin() == plan.terms() - 1);
      },
      100);
}

TEST(LeaveOneOut, IsPearsonsROverTheKeptSamples) {
  expect_always(
      [] {
        const std::vector<Range> runs = any_runs(3);
        const TermPlan plan(runs);
        const std::vector<Tile> subjects = any_subjects(runs.back().end);
        Indices kept = indices_in({0, runs.back().end});
        const Indices censored{draw(0, runs.back().end)};
        std::erase(kept, censored[0]);

        Matrix own = subjects[0](kept, Eigen::all).cast<double>();
        Matrix others = -own;
        for (const Tile& y : subjects) others += y(kept, Eigen::all).cast<double>();
        for (Matrix* each : {&own, &others}) {
          each->rowwise() -= RowVector(each->colwise().mean());
          each->colwise().normalize();
        }
        const Array r = compare(plan, subjects).of(0, censored).r.cast<double>();
        RC_ASSERT(
            (r.head(voxels) - (own.transpose() * others).diagonal().array()).abs().maxCoeff() <
            1e-4);
        RC_ASSERT(r.tail(r.size() - voxels).isNaN().all());
      },
      50);
}

TEST(LeaveOneOut, TheSubjectsTermsAddUpToThePairs) {
  expect_always(
      [] {
        const std::vector<Range> runs = any_runs(3);
        const TermPlan plan(runs);
        const std::vector<Tile> subjects = any_subjects(runs.back().end);
        LeaveOneOut all = compare(plan, subjects);
        Eigen::RowVectorXf left = 2 * all.pairs().colwise().sum();
        for (Index subject = 0; subject < std::ssize(subjects); ++subject)
          left -= all.of(subject, {}).by_time.colwise().sum();
        RC_ASSERT(left.cwiseAbs().maxCoeff() < 2e-3F);
      },
      50);
}

TEST(RepeatableVariance, IsOneWithoutNoiseAndZeroWhereRepeatsOppose) {
  Tile values(5, 3);
  values << 1, 1, 2, 1, -1, 2, 4, 3, 2, 4, -3, 2, 99, 99, 99;
  const Eigen::ArrayXf share = stats::repeatable_variance(values, {{0, 1}, {2, 3}});
  EXPECT_EQ(share[0], 1);
  EXPECT_EQ(share[1], 0);
  EXPECT_TRUE(std::isnan(share[2]));
}

}  // namespace
}  // namespace gyrus::test
