#include "gyrus/engine/schedule.hpp"

#include <algorithm>

namespace gyrus::engine {

Schedule::Schedule(std::span<const Unit> units) : before_{0} {
  for (std::size_t i = 0; i < units.size(); ++i) {
    const bool first = i == 0 || units[i].setup != units[i - 1].setup;
    before_.push_back(before_.back() + units[i].cost + (first ? units[i].setup_cost : 0));
    catch_up_.push_back(first ? 0 : units[i].setup_cost);
  }
}

double Schedule::cost(Range units) const {
  return units.empty() ? 0 : before_[units.end] - before_[units.begin] + catch_up_[units.begin];
}

Range Schedule::stretch_within(Index begin, double limit) const {
  if (begin == std::ssize(catch_up_)) return {begin, begin};
  const auto ends = std::span(before_).subspan(begin + 1);
  const double most = before_[begin] + limit - catch_up_[begin];
  return {begin, begin + (std::ranges::upper_bound(ends, most) - ends.begin())};
}

std::vector<Range> Schedule::deal(Index ranks) const {
  const auto fill = [&](double limit) {
    std::vector<Range> stretches{stretch_within(0, limit)};
    while (std::ssize(stretches) < ranks) {
      stretches.push_back(stretch_within(stretches.back().end, limit));
    }
    return stretches;
  };
  double too_low = 0;
  double enough = before_.back();
  for (int halving = 0; halving < 40; ++halving) {
    const double limit = (too_low + enough) / 2;
    (fill(limit).back().end == std::ssize(catch_up_) ? enough : too_low) = limit;
  }
  return fill(enough);
}

Range Schedule::spare(Range left) const {
  Range best{left.end, left.end};
  double soonest = before_[left.end] - before_[left.begin];
  for (Index cut = left.end - 1; cut > left.begin && cost({cut, left.end}) < 2 * soonest; --cut) {
    const double end = std::max(before_[cut] - before_[left.begin], cost({cut, left.end}));
    if (end < soonest) {
      soonest = end;
      best.begin = cut;
    }
  }
  return best;
}

}  // namespace gyrus::engine
