#include <cmath>

#include "field_chain.hpp"
#include "gyrus/core/linalg.hpp"

namespace gyrus::agents {
namespace {

using Eigen::Vector2d;

Vector2d standard_normal(RandomStream& random) {
  const double first = random.normal();
  return {first, random.normal()};
}

Vector2d draw_around(const Vector2d& mean, const Eigen::Matrix2d& covariance,
                     RandomStream& random) {
  const Eigen::Matrix2d root = cholesky(covariance).triangularView<Eigen::Lower>();
  return mean + root * standard_normal(random);
}

/// Carries a standard normal point, in its own direction, to one with the rings' density.
Vector2d onto(const Rings& rings, const Vector2d& normal) {
  return normal.normalized() * rings.quantile(-std::expm1(-normal.squaredNorm() / 2));
}

/// The velocities of an agent who heeds no one: smooth, with the model's speeds.
class Wanderer {
 public:
  Wanderer(const FieldModel& model, RandomStream& random)
      : model_(model), random_(random), urge_(standard_normal(random)) {}

  Vector2d next() {
    const double fresh = std::sqrt(std::max(0.0, 1 - model_.inertia * model_.inertia));
    urge_ = model_.inertia * urge_ + fresh * standard_normal(random_);
    return onto(model_.speeds, urge_);
  }

 private:
  const FieldModel& model_;
  RandomStream& random_;
  Vector2d urge_;
};

/// Given the last one, and where the other agent now is.
Index next_field(const FieldModel& model, Index last, const Vector2d& position,
                 RandomStream& random) {
  Vector logs(model.count());
  for (Index field = 0; field < model.count(); ++field) {
    logs[field] =
        std::log(model.transitions(last, field)) + log_density(model.fields[field], position);
  }
  return choose((logs.array() - logs.maxCoeff()).exp(), random);
}

}  // namespace

Matrix synthesise(const FieldModel& model, bool interacting, Index steps, double step,
                  RandomStream& random) {
  Wanderer first(model, random);
  Wanderer second(model, random);
  Index current = choose(model.frequencies, random);
  Vector2d place = Vector2d::Zero();
  Vector2d apart = onto(model.distances, standard_normal(random));
  Eigen::Matrix2d turn;
  Matrix positions(steps, 4);
  for (Index now = 0; now < steps; ++now) {
    const Vector2d velocity = first.next();
    if (now == 0 || sets_heading(velocity * step, apart)) turn = turn_to(velocity);
    if (interacting && now == 0) {
      const Field& field = model.fields[current];
      apart = turn * draw_around(field.centre, field.spread, random);
    }
    positions.row(now) << place.x(), place.y(), place.x() + apart.x(), place.y() + apart.y();
    place += step * velocity;
    if (!interacting) {
      apart += step * (second.next() - velocity);
      continue;
    }
    const Vector2d seen = turn.transpose() * apart;
    if (now > 0) current = next_field(model, current, seen, random);
    const Field& field = model.fields[current];
    apart += turn * draw_around(field.slope * seen + field.drift, field.noise, random) * step;
  }
  return positions;
}

}  // namespace gyrus::agents
