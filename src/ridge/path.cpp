#include "path.hpp"

#include <algorithm>
#include <map>

#include "gyrus/core/linalg.hpp"
#include "path_algebra.hpp"

namespace gyrus::ridge {

using compute::Block;
using compute::Buffer;
using compute::Update;

/// The distinct penalties on the core, and the settings that have each.
struct Path::Points {
  struct Setting {
    const Member* member;
    double alpha;
    Index row;  ///< of the losses
  };

  Points(const Family& family, const std::vector<double>& alphas) {
    std::map<double, std::vector<Setting>> by_penalty;
    for (const Member& member : family.members) {
      Index row = member.slot * std::ssize(alphas);
      for (const double alpha : alphas) {
        by_penalty[alpha / member.core_scale].push_back({&member, alpha, row++});
      }
    }
    penalties.resize(std::ssize(by_penalty));
    Index point = 0;
    for (const auto& [penalty, sharing] : by_penalty) {
      penalties[point++] = penalty;
      settings.insert(settings.end(), sharing.begin(), sharing.end());
      first_setting.push_back(static_cast<std::int32_t>(settings.size()));
    }
  }

  [[nodiscard]] std::vector<std::int32_t> rows() const {
    std::vector<std::int32_t> rows(settings.size());
    std::ranges::transform(settings, rows.begin(), &Setting::row);
    return rows;
  }

  Array penalties;  ///< ascending
  std::vector<Setting> settings;
  std::vector<std::int32_t> first_setting{0};
};

Path::Path(compute::Device& device, const TrainingSet& training, const Family& family,
           const std::vector<double>& alphas) {
  Spectrum spectrum = training.decompose(family, device);
  rank_ = spectrum.rank();
  border_ = spectrum.border();
  const PartialFractions fractions = split_fractions(spectrum);
  const Points points(family, alphas);
  const Border border(spectrum, !family.uses_sums, points.penalties[0]);
  make_projections(device, spectrum, border, family.uses_sums);
  minus_cauchy_ = Buffer(device, -fractions.cauchy);
  first_form_ = points.first_setting;
  first_form_on_device_ = compute::upload(device, first_form_);
  rows_on_device_ = compute::upload(device, points.rows());

  constexpr Index few_points = 48;
  const bool direct = border_ == 0 && points.penalties.size() <= few_points;
  const Nodes nodes =
      direct ? Nodes{points.penalties} : choose_nodes(points.penalties, spectrum.eigenvalues);
  mix_ = Buffer(device, nodes.weights);

  const double weight = 1 / static_cast<double>(spectrum.held_out.rows());
  Matrix to_base(nodes.penalties.size(), 2 * rank_);
  for (Index node = 0; node < to_base.rows(); ++node) {
    const Array kept = spectrum.kept(nodes.penalties[node]);
    to_base.row(node).head(rank_) = weight * kept.square() * fractions.diagonal.array();
    to_base.row(node).tail(rank_) = -2 * weight * kept;
  }
  to_base_ = Buffer(device, to_base);
  if (border_ > 0) make_border_scores(device, spectrum, border, points, nodes, weight);
}

void Path::make_projections(compute::Device& device, const Spectrum& spectrum, const Border& border,
                            bool uses_sums) {
  Matrix fit = spectrum.basis;
  Matrix held_out = uses_sums ? spectrum.basis : spectrum.held_out;
  if (uses_sums) {
    inputs_ = {0, fit.rows()};
    while (!inputs_.empty() && fit.row(inputs_.begin).isZero(0)) ++inputs_.begin;
    while (!inputs_.empty() && fit.row(inputs_.end - 1).isZero(0)) --inputs_.end;
    held_out = fit = spectrum.basis.middleRows(inputs_.begin, inputs_.size());
  } else {
    // The held-out responses come with the training mean as a last row, to be taken off them.
    held_out.conservativeResize(held_out.rows() + 1, Eigen::NoChange);
    held_out.bottomRows(1) = -spectrum.held_out.colwise().sum();
  }
  border.turn_fit(fit);
  border.turn_held_out(held_out);
  Matrix border_first(fit.cols(), fit.rows());
  border_first.topRows(border_) = fit.rightCols(border_).transpose();
  border_first.bottomRows(rank_) = fit.leftCols(rank_).transpose();
  project_fit_ = Buffer(device, border_first);
  project_held_out_ = Buffer(device, held_out.transpose());
}

void Path::make_border_scores(compute::Device& device, const Spectrum& spectrum,
                              const Border& border, const Points& points, const Nodes& nodes,
                              double weight) {
  const Index count = nodes.penalties.size();
  Matrix to_fit(count * border_, rank_);
  Matrix to_held_out(count * border_, 2 * rank_ + border_);
  const Index held_out = spectrum.held_out.rows();
  Matrix residuals(held_out * border_, count);
  for (Index node = 0; node < count; ++node) {
    const double penalty = nodes.penalties[node];
    const Vector minus_kept = -spectrum.kept(penalty);
    const Matrix residual = border.held_out_residual(penalty);
    const Matrix overlap = residual.transpose() * spectrum.held_out.leftCols(rank_);
    to_fit.middleRows(node * border_, border_) = border.from_axes(penalty);
    auto rows = to_held_out.middleRows(node * border_, border_);
    rows.leftCols(rank_) = overlap * minus_kept.asDiagonal();
    rows.middleCols(rank_, rank_) = border.coupling().transpose() * minus_kept.asDiagonal();
    rows.rightCols(border_).setIdentity();
    residuals.col(node) = residual.reshaped();
  }
  to_fit_ = Buffer(device, to_fit);
  to_held_out_ = Buffer(device, to_held_out);

  // The border's own sums do not depend on the penalty: they are one more node, of weight 1.
  Matrix mix_fit = Matrix::Ones(points.penalties.size(), count + 1);
  Tile coefficients(std::ssize(points.settings) * border_, 2 * border_);
  Matrix form(border_, 2 * border_);
  for (Index point = 0; point < points.penalties.size(); ++point) {
    const double penalty = points.penalties[point];
    mix_fit.row(point).head(count) = border.scale(penalty) * nodes.weights.row(point);
    const Matrix schur = border.schur(penalty);
    // Squared after mixing, since it is tiny where the core nearly spans the border.
    const Vector residual = residuals * nodes.weights.row(point).transpose();
    const Matrix squares = gram(Matrix::Map(residual.data(), held_out, border_));
    for (Index i = first_form_[point]; i < first_form_[point + 1]; ++i) {
      const Points::Setting& setting = points.settings[i];
      const Matrix solve =
          border.solution_map(schur, setting.member->border_weights / setting.alpha);
      auto square_term = form.leftCols(border_);
      square_term.noalias() = 2 * weight * solve * (squares * solve);
      square_term.diagonal() /= 2;
      square_term.triangularView<Eigen::StrictlyLower>().setZero();
      form.rightCols(border_) = -2 * weight * solve;
      coefficients.middleRows(i * border_, border_) = form.unaryExpr(&compute::to_float);
    }
  }
  mix_fit_ = Buffer(device, mix_fit);
  coefficients_ = Buffer::of_floats(device, std::move(coefficients));
}

void Path::add_losses(compute::Device& device, const Responses& responses, PathScratch& scratch,
                      Block losses) const {
  const Index voxels = losses.columns;
  const Index nodes = to_base_.block().rows;
  const auto inputs = [&](Block block, const Buffer& projection) {
    return block.slice(Range{0, projection.block().columns}.shifted(inputs_.begin));
  };
  const auto product = [&](const Buffer& left, Block right, Block out) {
    device.multiply(left.block(), right, out, Update::assign);
  };

  // Rows: the border's training sums, z, c, and the border's held-out sums.
  const Index half = border_ + rank_;
  const Block state = scratch.state.resize(device, 2 * half, voxels);
  const Block z = state.slice({border_, half});
  const Block c = state.slice({half, half + rank_});
  product(project_fit_, inputs(responses.fit, project_fit_), state.slice({0, half}));
  product(project_held_out_, inputs(responses.held_out, project_held_out_),
          state.slice({half, 2 * half}));

  const Block node_fit = scratch.node_fit.resize(device, (nodes + 1) * border_, voxels);
  const Block node_held_out = scratch.node_held_out.resize(device, nodes * border_, voxels);
  if (border_ > 0) {
    product(to_fit_, z, node_fit.slice({0, nodes * border_}));
    device.copy(state.slice({0, border_}), node_fit.slice({nodes * border_, node_fit.rows}));
    product(to_held_out_, state.slice({border_, 2 * half}), node_held_out);
  }

  device.multiply(minus_cauchy_.block(), z, c, Update::add);
  device.multiply_elements(z, c, c);
  device.multiply_elements(z, z, z);
  const Block node_base = scratch.node_base.resize(device, nodes, voxels);
  product(to_base_, state.slice({border_, half + rank_}), node_base);

  const Index points = std::ssize(first_form_) - 1;
  const bool direct = mix_.block().rows == 0;
  const Index step = direct ? points : round_up(ceil_div(device.grain().rows, 2 * border_ + 1), 6);
  for (const Range part : split_by_length({0, points}, step)) {
    const auto mixed = [&](const Buffer& weights, Block at_nodes, Index height, Buffer& buffer) {
      const Block out = buffer.resize(device, part.size() * height, voxels);
      if (height > 0) {
        device.multiply(weights.block().slice(part), at_nodes.joined(height), out.joined(height),
                        Update::assign);
      }
      return out;
    };
    device.add_forms(
        {.width = border_,
         .count = first_form_[part.end] - first_form_[part.begin],
         .first = static_cast<const std::int32_t*>(first_form_on_device_.get()) + part.begin,
         .rows = static_cast<const std::int32_t*>(rows_on_device_.get()),
         .coefficients = coefficients_.block(),
         .base = direct ? node_base : mixed(mix_, node_base, 1, scratch.base),
         .fit = mixed(mix_fit_, node_fit, border_, scratch.fit),
         .held_out = mixed(mix_, node_held_out, border_, scratch.held_out)},
        losses);
  }
}

double Path::multiply_adds() const {
  const auto size = [](const Buffer& buffer) {
    return buffer.block().rows * buffer.block().columns;
  };
  const Index per_form = border_ * (border_ + 1) / 2 + border_ * border_ + border_;
  return static_cast<double>(size(project_fit_) + size(project_held_out_) + size(minus_cauchy_) +
                             size(to_base_) + size(to_fit_) + size(to_held_out_) +
                             size(mix_) * (border_ + 1) + size(mix_fit_) * border_ +
                             first_form_.back() * per_form);
}

}  // namespace gyrus::ridge
