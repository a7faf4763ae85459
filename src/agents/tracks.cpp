#include "gyrus/agents/tracks.hpp"

#include <cmath>

namespace gyrus::agents {
namespace {

using Point = Eigen::Vector2d;

/// Of a step: times are saved with few digits.
constexpr double slack = 1e-3;

bool on_opposite_sides(const Point& a, const Point& b, const Point& from, const Point& to) {
  const auto side = [&](const Point& point) {
    return (to.x() - from.x()) * (point.y() - from.y()) -
           (to.y() - from.y()) * (point.x() - from.x());
  };
  return side(a) * side(b) < 0;
}

bool wall_between(const Point& a, const Point& b, const Matrix& walls) {
  for (Index wall = 0; wall < walls.rows(); ++wall) {
    const Point from(walls(wall, 0), walls(wall, 1));
    const Point to(walls(wall, 2), walls(wall, 3));
    if (on_opposite_sides(a, b, from, to) && on_opposite_sides(from, to, a, b)) return true;
  }
  return false;
}

}  // namespace

Range Clock::ticks_between(double first, double last) const {
  return {static_cast<Index>(std::ceil((first - start) / step - slack)),
          static_cast<Index>(std::floor((last - start) / step + slack)) + 1};
}

std::vector<double> places_among(const std::vector<double>& times, const Clock& clock,
                                 Range ticks) {
  std::vector<double> places;
  std::size_t before = 0;
  for (const Index tick : indices_in(ticks)) {
    const double time = clock.time(tick);
    while (before + 1 < times.size() && times[before + 1] <= time) ++before;
    const bool between = before + 1 < times.size() && time > times[before];
    places.push_back(static_cast<double>(before) +
                     (between ? (time - times[before]) / (times[before + 1] - times[before]) : 0));
  }
  return places;
}

Matrix resample(const Matrix& samples, const std::vector<double>& places, const Indices& held) {
  Matrix values(std::ssize(places), samples.cols());
  for (Index column = 0; column < samples.cols(); ++column) {
    const bool holds = std::ranges::count(held, column) > 0;
    for (Index row = 0; row < values.rows(); ++row) {
      const double place = holds ? std::round(places[row]) : places[row];
      values(row, column) =
          std::lerp(samples(static_cast<Index>(place), column),
                    samples(static_cast<Index>(std::ceil(place)), column), std::fmod(place, 1));
    }
  }
  return values;
}

Matrix velocities(const Track& track, double step) {
  Matrix moves = Matrix::Zero(track.values.rows(), 2);
  if (track.present.size() < 2) return moves;
  for (const Index now : indices_in(track.present)) {
    const Index later = std::max(now, track.present.begin + 1);
    for (const Index axis : {0, 1})
      moves(now, axis) = (track.values(later, axis) - track.values(later - 1, axis)) / step;
  }
  return moves;
}

std::vector<Edge> contacts(const Clip& clip, Index size_column, double reach, const Matrix& walls) {
  const auto touch = [&](const Track& first, const Track& second, Index step) {
    if (!first.present.contains(step) || !second.present.contains(step)) return false;
    const Point a(first.values(step, 0), first.values(step, 1));
    const Point b(second.values(step, 0), second.values(step, 1));
    const double sizes = first.values(step, size_column) + second.values(step, size_column);
    return (a - b).norm() < reach * sizes && !wall_between(a, b, walls);
  };
  std::vector<Edge> edges;
  for (Index step = 0; step < clip.steps(); ++step) {
    for (Index a = 0; a < std::ssize(clip.tracks); ++a) {
      for (Index b = a + 1; b < std::ssize(clip.tracks); ++b) {
        if (touch(clip.tracks[a], clip.tracks[b], step))
          edges.insert(edges.end(), {{step, a, b}, {step, b, a}});
      }
    }
  }
  return edges;
}

}  // namespace gyrus::agents
