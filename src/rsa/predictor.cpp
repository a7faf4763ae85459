#include "gyrus/rsa/predictor.hpp"

#include "common_pairs.hpp"
#include "gyrus/core/random.hpp"

namespace gyrus::rsa {
namespace {

/// Of a unit vector's squared length. Less is single precision's rounding.
constexpr double negligible = 1e-6;

/// The share of a centred unit matrix that is a sum of one effect per item. Permutations spread
/// that over n - 1 dimensions, and the rest over n (n - 3) / 2.
double item_share(const Eigen::ArrayXf& unit) {
  const Eigen::ArrayXf sums = item_sums(unit);
  return std::min(1.0, dot(sums, sums) / static_cast<double>(sums.size() - 2));
}

/// Of length 1, or empty if the rows of `basis` span `unit`.
Eigen::ArrayXf residual_of(Eigen::ArrayXf unit, const Tile& basis) {
  for (const auto& axis : basis.rowwise()) {
    const double loading = inner_product(unit.data(), axis.data(), unit.size());
    unit -= static_cast<float>(loading) * axis.transpose().array();
  }
  const double squares = dot(unit, unit);
  if (squares < negligible) return {};
  return unit / static_cast<float>(std::sqrt(squares));
}

compute::Block block_of(const Tile& tile) {
  return {const_cast<float*>(tile.data()), tile.rows(), tile.cols(), tile.cols()};
}

Tile square_of(const Eigen::ArrayXf& pairs, Index items) {
  Tile square = Tile::Zero(items, items);
  for (Index item = 0; item < items; ++item) {
    const Range own = pairs_after(item, items);
    square.row(item).tail(own.size()) = pairs.segment(own.begin, own.size());
    square.col(item).tail(own.size()) = pairs.segment(own.begin, own.size());
  }
  return square;
}

}  // namespace

Targets::Targets(Index count, Index pairs) : units_(count, pairs), item_shares_(count) {}

Targets::Targets(std::span<const Scored> matrices)
    : Targets(std::ssize(matrices), matrices.front().unit.size()) {
  for (Index number = 0; number < count(); ++number) set(number, matrices[number]);
}

void Targets::set(Index number, const Scored& matrix) {
  units_.row(number) = matrix.unit;
  item_shares_[number] = matrix.varies ? item_share(matrix.unit) : NAN;
}

Orders::Orders(std::uint64_t seed, Index items, Range draws) : count_(draws.size()) {
  places_.setZero(items, round_up(count_, compute::voxel_multiple));
  for (Index draw = draws.begin; draw < draws.end; ++draw) {
    Indices order = indices_in({0, items});
    if (draw >= 0) RandomStream(seed, "items", draw).shuffle(order);
    for (Index item = 0; item < items; ++item)
      places_(item, draw - draws.begin) = static_cast<std::int32_t>(order[item]);
  }
}

Predictor::Predictor(const Scored& own, std::vector<const Scored*> controls)
    : own_(own), controls_(std::move(controls)), basis_(0, own.unit.size()) {
  for (const Scored* control : controls_) hold_fixed(control->unit);
  residual_ = residual_of(own.unit, basis_);
}

void Predictor::hold_fixed(const Eigen::ArrayXf& unit) {
  const Eigen::ArrayXf axis = residual_of(unit, basis_);
  if (axis.size() == 0) return;
  basis_.conservativeResize(basis_.rows() + 1, Eigen::NoChange);
  basis_.bottomRows<1>() = axis.transpose();
}

Predictor Predictor::beyond_curves() const {
  Predictor curved = *this;
  for (const Scored* control : controls_) {
    Rdm power = control->values.isNaN().select(NAN, control->unit);
    for (int degree = 2; degree <= 3; ++degree) {
      power *= control->unit;
      curved.hold_fixed(Scored(power, Measure::pearson).unit);
    }
  }
  curved.residual_ = residual_of(own_.unit, curved.basis_);
  return curved;
}

double Predictor::unexplained(const float* unit) const {
  double left = 1;
  for (const auto& axis : basis_.rowwise())
    left -= std::pow(inner_product(unit, axis.data(), axis.size()), 2);
  return left > negligible ? left : NAN;
}

Partial Predictor::partial(const Scored& target) const {
  if (residual_.size() == 0 || !target.varies) return {NAN, NAN};
  std::vector<const Scored*> all = controls_;
  all.insert(all.end(), {&own_, &target});
  if (!std::ranges::all_of(all, &Scored::complete)) {
    const std::vector<Scored> common = on_common_pairs(all);
    all.resize(controls_.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = &common[i];
    return Predictor(common[all.size()], all).partial(common.back());
  }
  const double product = dot(residual_, target.unit);
  return {product / std::sqrt(unexplained(target.unit.data())), product * product};
}

Tile Predictor::statistics(compute::Device& device, const Targets& targets,
                           const Orders& orders) const {
  if (residual_.size() == 0) return Tile::Constant(orders.count_, targets.count(), NAN);
  const Index items = orders.places_.rows();
  const Tile square = square_of(residual_, items);
  Tile products = Tile::Zero(targets.count(), orders.places_.cols());
  Tile loadings = Tile::Zero(basis_.rows(), products.cols());

  // A few hundred pairs of a few hundred draws at a time, which stay in the cache.
  constexpr Index at_once = 256;
  Tile moved(at_once, at_once);
  for (const Range draws : split_by_length({0, products.cols()}, at_once)) {
    Index first = 0;
    Index second = 0;
    for (const Range pairs : split_by_length({0, residual_.size()}, at_once)) {
      for (Index row = 0; row < pairs.size(); ++row) {
        if (++second == items) second = ++first + 1;
        gather_entries(square.data(), items, &orders.places_(first, draws.begin),
                       &orders.places_(second, draws.begin), draws.size(), &moved(row, 0));
      }
      const auto add = [&](const Tile& fixed, const Tile& sums) {
        device.multiply(block_of(fixed).strip(pairs),
                        block_of(moved).slice({0, pairs.size()}).strip({0, draws.size()}),
                        block_of(sums).strip(draws), compute::Update::add);
      };
      add(targets.units_, products);
      if (basis_.rows() > 0) add(basis_, loadings);
    }
  }

  Eigen::ArrayXf left = Eigen::ArrayXf::Ones(products.cols());
  for (const auto& row : loadings.rowwise()) left -= row.transpose().array().square();
  const Eigen::RowVectorXf draw_scales = left.max(negligible).sqrt().inverse();
  const double own_share = item_share(residual_);
  const auto n = static_cast<double>(items);
  for (Index target = 0; target < targets.count(); ++target) {
    const float* const unit = targets.units_.row(target).data();
    for (Index axis = 0; axis < basis_.rows(); ++axis) {
      const double loading = inner_product(unit, basis_.row(axis).data(), basis_.cols());
      products.row(target) -= static_cast<float>(loading) * loadings.row(axis);
    }
    const double share = targets.item_shares_[target];
    const double variance =
        own_share * share / (n - 1) + (1 - own_share) * (1 - share) / (n * (n - 3) / 2);
    const auto scale = static_cast<float>(1 / std::sqrt(variance * unexplained(unit)));
    products.row(target) = scale * products.row(target).cwiseProduct(draw_scales);
  }
  return products.leftCols(orders.count_).transpose();
}

}  // namespace gyrus::rsa
