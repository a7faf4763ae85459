#pragma once

#include "gyrus/agents/fields.hpp"

// What learning, inference and synthesis share.
namespace gyrus::agents {

/// Fields x moves, for the columns of Pair::seen.
Matrix log_densities(const std::vector<Field>& fields, const MatrixRef& seen);

/// Of the position alone.
double log_density(const Field& field, const Eigen::Vector2d& position);

/// Replaces states x moves of log likelihoods by the filtered chances of a Markov chain, and
/// returns the log likelihood of all moves. No transition may be impossible.
double filter_forward(const Matrix& transitions, const Vector& start, Matrix& evidence);

/// An index, with chances in proportion to `weights`.
Index choose(const Vector& weights, RandomStream& random);

/// Turns the x axis to this direction, which is not zero.
Eigen::Matrix2d turn_to(const Eigen::Vector2d& direction);

/// An agent that hardly moves, for the distance to the other, keeps its last heading.
bool sets_heading(const Eigen::Vector2d& move, const Eigen::Vector2d& apart);

/// All but the fields, their transitions and their frequencies.
void learn_independence(std::span<const LabelledPair* const> pairs, FieldModel& model);

}  // namespace gyrus::agents
