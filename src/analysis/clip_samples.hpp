#pragma once

#include <set>

#include "gyrus/agents/tracks.hpp"
#include "gyrus/config/trajectories.hpp"
#include "gyrus/io/text_table.hpp"

namespace gyrus::analysis {

inline constexpr double most_track_values = 5e8;
/// Single precision has room for the squares of such values.
inline constexpr double largest_track_value = 1e15;

/// Shorter names first, so that 2 comes before 10.
struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  }
};

/// A clip's rows by entity, in order of time.
using EntityRows = std::map<std::string, Indices, NaturalOrder>;

/// The trajectory table as it was sampled.
class ClipSamples {
 public:
  using Names = std::vector<std::string>;

  explicit ClipSamples(const config::Trajectories& wanted);

  /// The median interval between an entity's samples.
  [[nodiscard]] double usual_step() const;

  /// The first and last time at which all entities are there, but for the optional ones.
  [[nodiscard]] std::pair<double, double> span(const EntityRows& clip, const Names& entities) const;
  [[nodiscard]] std::pair<double, double> span(const Indices& rows) const;
  [[nodiscard]] bool is_optional(const std::string& entity) const;
  [[nodiscard]] agents::Clip resample(const EntityRows& rows, const Names& entities,
                                      const agents::Clock& clock, Index steps) const;

  Names columns{"x", "y"};
  Names clips;
  std::map<std::string, EntityRows> by_clip;

 private:
  [[nodiscard]] Names attributes() const;
  void read_values();
  void group_rows();
  [[nodiscard]] std::set<Index> receivers(Index row, const std::string& sender,
                                          const Names& entities) const;

  const config::Trajectories& wanted_;
  io::TextTable table_;
  std::vector<double> times_;
  Matrix values_;
  Indices held_;
};

}  // namespace gyrus::analysis
