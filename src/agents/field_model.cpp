#include <cmath>

#include "field_chain.hpp"

namespace gyrus::agents {
namespace {

using Eigen::Vector2d;

/// Calls `use` with the name of each of a field's parts, and its values row by row.
template <typename SomeField, typename Use>
void for_each_part(SomeField& field, const Use& use) {
  const auto vector = [&](const char* name, auto& values) {
    use(name, std::vector{&values(0), &values(1)});
  };
  const auto matrix = [&](const char* name, auto& values) {
    use(name, std::vector{&values(0, 0), &values(0, 1), &values(1, 0), &values(1, 1)});
  };
  vector("centre", field.centre);
  matrix("spread", field.spread);
  matrix("slope", field.slope);
  vector("drift", field.drift);
  matrix("noise", field.noise);
}

}  // namespace

Eigen::Matrix2d turn_to(const Vector2d& direction) {
  const Vector2d unit = direction.normalized();
  return Eigen::Matrix2d{{unit.x(), -unit.y()}, {unit.y(), unit.x()}};
}

bool sets_heading(const Vector2d& move, const Vector2d& apart) {
  return move.norm() > 1e-6 * apart.norm();
}

Pair::Pair(const Matrix& first, const Matrix& second, double step)
    : seen(4, first.rows() - 1), own(2, moves()), other(2, moves()) {
  const auto at = [](const Matrix& track, Index row) {
    return Vector2d(track(row, 0), track(row, 1));
  };
  Vector2d heading = Vector2d::Zero();
  for (Index move = 0; move < moves(); ++move) {
    const Vector2d apart = at(second, move) - at(first, move);
    const Vector2d velocity = (at(first, move + 1) - at(first, move)) / step;
    const Vector2d others = (at(second, move + 1) - at(second, move)) / step;
    if (sets_heading(velocity * step, apart)) heading = velocity;
    // Until it first moves, it faces the other.
    const Vector2d facing = heading.norm() > 0 ? heading
                            : apart.norm() > 0 ? apart
                                               : Vector2d(1, 0);
    const Eigen::Matrix2d back = turn_to(facing).transpose();
    seen.block<2, 1>(0, move) = back * apart;
    seen.block<2, 1>(2, move) = back * Vector2d(others - velocity);
    own.block<2, 1>(0, move) = velocity;
    other.block<2, 1>(0, move) = others;
  }
}

FieldModel::FieldModel(Index count)
    : fields(count), transitions(Matrix::Zero(count, count)), frequencies(Vector::Zero(count)) {
  for (Field& field : fields) {
    for_each_part(field, [](const char*, const auto& values) {
      for (double* value : values) *value = 0;
    });
  }
}

FieldModel::FieldModel(const Parameters& parameters)
    : fields(parameters.at("transitions").rows()),
      transitions(parameters.at("transitions")),
      frequencies(parameters.at("frequencies")),
      switching(parameters.at("switching")(0)),
      distances(parameters.at("distances")),
      speeds(parameters.at("speeds")),
      inertia(parameters.at("inertia")(0)),
      likelihood(parameters.at("likelihood")(0)) {
  for (Index row = 0; row < count(); ++row) {
    for_each_part(fields[row], [&](const char* name, const auto& values) {
      for (Index i = 0; i < std::ssize(values); ++i) *values[i] = parameters.at(name)(row, i);
    });
  }
}

Parameters FieldModel::parameters() const {
  const auto scalar = [](double value) { return Matrix(Matrix::Constant(1, 1, value)); };
  Parameters all{{"transitions", transitions},      {"frequencies", frequencies},
                 {"switching", scalar(switching)},  {"distances", distances.table()},
                 {"speeds", speeds.table()},        {"inertia", scalar(inertia)},
                 {"likelihood", scalar(likelihood)}};
  for (Index row = 0; row < count(); ++row) {
    for_each_part(fields[row], [&](const char* name, const auto& values) {
      Matrix& part = all.try_emplace(name, count(), std::ssize(values)).first->second;
      for (Index i = 0; i < std::ssize(values); ++i) part(row, i) = *values[i];
    });
  }
  return all;
}

}  // namespace gyrus::agents
