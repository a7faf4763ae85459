#pragma once

#include <span>

#include "gyrus/agents/fields.hpp"

// Scores of a model's judgments, and the baselines of the fields.
namespace gyrus::agents {

/// The chance that a positive scores above a negative, with ties as halves. NaN without both.
double area_under_curve(const std::vector<double>& scores, const std::vector<bool>& positive);

struct Interval {
  double low;
  double high;
};

/// Wilson's 95% interval for a share of this many independent cases.
Interval share_interval(double share, double cases);

/// What a baseline knows of a move: the log of the distance, the two speeds and the relative speed.
struct Cues {
  const char* name;
  Range range;
};

inline constexpr std::array<Cues, 3> baselines{
    {{"distance", {0, 1}}, {"speed", {1, 4}}, {"distance_and_speed", {0, 4}}}};

/// Logistic regression of the moves' labels, which weigh the same in all. The intercept is last.
Vector learn_baseline(std::span<const LabelledPair* const> pairs, Range cues);

/// The chance of interaction at each move.
Vector apply_baseline(const Vector& weights, const Pair& pair, Range cues);

}  // namespace gyrus::agents
