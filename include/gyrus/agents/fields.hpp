#pragma once

#include <span>

#include "gyrus/agents/tracks.hpp"
#include "gyrus/core/random.hpp"

// Conditional interactive fields (Shu, Peng, Fan, Lu & Zhu, 2017).
namespace gyrus::agents {

/// Two agents, seen from the first and turned to its heading, which is the x axis. Column k is the
/// move from step k to step k + 1.
struct Pair {
  Pair(const Matrix& first, const Matrix& second, double step);

  [[nodiscard]] Index moves() const { return seen.cols(); }

  Matrix seen;   ///< 4 x moves: the other's position, and its velocity less the first's
  Matrix own;    ///< 2 x moves: the velocities of the first, in the world's frame
  Matrix other;  ///< and those of the second
};

struct LabelledPair {
  Pair pair;
  std::vector<bool> interacting;  ///< by move
};

/// A density in the plane that is even within each of some rings, which hold similar shares. The
/// last has no outer edge, and thins out as the fourth power of the radius.
class Rings {
 public:
  static constexpr Index count = 16;

  /// No ring is thinner than a twentieth of the radii's root mean square.
  static Rings of(std::vector<double> radii);
  /// 2 x count: inner radii, and shares.
  explicit Rings(Matrix table = Matrix::Zero(2, count)) : table_(std::move(table)) {}

  [[nodiscard]] const Matrix& table() const { return table_; }
  [[nodiscard]] double log_density(double radius) const;
  /// The radius within which this share lies.
  [[nodiscard]] double quantile(double share) const;

 private:
  Matrix table_;
};

/// A density over the other's position x, and there a Gaussian velocity around A x + b.
struct Field {
  Eigen::Vector2d centre;
  Eigen::Matrix2d spread;
  Eigen::Matrix2d slope;  ///< A
  Eigen::Vector2d drift;  ///< b
  Eigen::Matrix2d noise;
};

struct FieldModel {
  /// All zeros.
  explicit FieldModel(Index count);
  explicit FieldModel(const Parameters& parameters);

  [[nodiscard]] Parameters parameters() const;
  [[nodiscard]] Index count() const { return std::ssize(fields); }

  std::vector<Field> fields;
  Matrix transitions;     ///< from a row's sub-interaction to a column's
  Vector frequencies;     ///< also the chances of beginning an interaction with each
  double switching = 0;   ///< the chance that the label changes at a move
  Rings distances;        ///< between agents who do not interact
  Rings speeds;           ///< of such an agent
  double inertia = 0;     ///< the correlation of its successive velocities
  double likelihood = 0;  ///< the log density of the interacting training moves, per move
};

/// One chain of Gibbs sampling over parses and fields. The fields are the posterior means given the
/// parse that explained the moves best, in order of falling frequency. Both labels must occur.
FieldModel learn_fields(std::span<const LabelledPair* const> pairs, Index count, Index sweeps,
                        RandomStream& random);

/// (Sub-interactions + 1) x moves: the chance of each, and last that of no interaction, given the
/// moves so far. The log likelihoods are divided by `temperature`.
Matrix filter(const FieldModel& model, const Pair& pair, double temperature = 1);

/// The likeliest sequence of sub-interactions, with -1 for none.
Indices parse(const FieldModel& model, const Pair& pair, double temperature = 1);

/// Steps x 4: the positions of two new agents.
Matrix synthesise(const FieldModel& model, bool interacting, Index steps, double step,
                  RandomStream& random);

}  // namespace gyrus::agents
