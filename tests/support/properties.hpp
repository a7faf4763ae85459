#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "gyrus/core/range.hpp"

// Property tests with a fixed seed.
namespace gyrus::test {

template <typename Property>
void expect_always(const Property& property, int cases = 300) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << result;
}

/// Inside a property: from `begin` up to but not including `end`.
inline Index draw(Index begin, Index end) {
  return *rc::gen::resize(100, rc::gen::inRange(begin, end));
}

}  // namespace gyrus::test
