#pragma once

#include <map>
#include <string>
#include <vector>

#include "gyrus/core/matrix.hpp"

// Entities that move in a plane, on an even clock.
namespace gyrus::agents {

/// A model's parameters by name: the form in which it is saved.
using Parameters = std::map<std::string, Matrix>;

struct Track {
  Range present;  ///< the steps at which the entity is there
  Matrix values;  ///< steps x (x, y, any attributes); zero where it is absent
};

struct Edge {
  Index step;
  Index sender;
  Index receiver;
};

struct Clip {
  std::vector<Track> tracks;  ///< by entity
  std::vector<Edge> edges;
  RowVector context;  ///< what stays the same throughout

  [[nodiscard]] Index steps() const { return tracks.front().values.rows(); }
};

/// The times start, start + step, and so on.
struct Clock {
  double start = 0;
  double step = 1;

  [[nodiscard]] double time(Index tick) const { return start + static_cast<double>(tick) * step; }
  /// The ticks from `first` to `last`, and any that rounding has put just outside.
  [[nodiscard]] Range ticks_between(double first, double last) const;
};

/// For each tick, its place among the ascending `times`: 2.5 is halfway between the third and the
/// fourth. A tick outside them gets the nearer end.
std::vector<double> places_among(const std::vector<double>& times, const Clock& clock, Range ticks);

/// The rows of `samples` at such places: linear between rows, but the nearest in `held` columns.
Matrix resample(const Matrix& samples, const std::vector<double>& places, const Indices& held);

/// Steps x 2, from each step's predecessor; the first step has the second's.
Matrix velocities(const Track& track, double step);

/// Two entities touch if they are closer than `reach` times the sum of their sizes, which are in
/// `size_column`, and no wall crosses the line between them. A wall is a row x0, y0, x1, y1. Each
/// step lists the pairs a < b in order, as a -> b and then b -> a.
std::vector<Edge> contacts(const Clip& clip, Index size_column, double reach, const Matrix& walls);

}  // namespace gyrus::agents
