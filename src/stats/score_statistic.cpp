#include "gyrus/stats/score_statistic.hpp"

#include <span>

namespace gyrus::stats {
namespace {

using compute::Block;
using compute::Buffer;
using compute::pair_row;
using compute::Update;

/// The residual variance's share of the scale. In a short film the scores' own sum of squares has
/// too few degrees of freedom. In a long one it better follows each voxel's spectrum.
double steady_share(const Blocks& blocks, const SubjectNoise& noise) {
  return noise.weights().size() > 0 ? 0.3 * blocks.brevity() : 0;
}

Index cost_by_scores(Index blocks, Index width) {
  return (blocks + 4) * width + blocks;
}

Tile gathered(const Tile& from, const Indices& rows, std::span<const Index> columns) {
  Tile to = Tile::Zero(std::ssize(rows), round_up(std::ssize(columns), compute::voxel_multiple));
  for (Index i = 0; i < to.rows(); ++i) {
    const float* const row = from.row(rows[i]).data();
    for (Index j = 0; j < std::ssize(columns); ++j) to(i, j) = row[columns[j]];
  }
  return to;
}

}  // namespace

Index ScoreStatistic::draw_cost(Index blocks, Index width) {
  return std::min(cost_by_scores(blocks, width), pair_row(blocks, 0, blocks));
}

ScoreStatistic::ScoreStatistic(compute::Device& device, const Contrast& contrast,
                               SubjectNoise noise, SignOperators& signs)
    : device_(device),
      contrast_(contrast),
      blocks_(contrast.sampling().blocks),
      noise_(std::move(noise)),
      signs_(signs),
      width_(contrast.width()),
      by_pairs_(draw_cost(blocks_.count(), width_) < cost_by_scores(blocks_.count(), width_)),
      ones_(device, Matrix::Ones(1, width_)) {
  const Index count = blocks_.count();
  pairs_ = Range{0, pair_row(count, 0, by_pairs_ ? count : 2)}.shifted(2);
  scores_ = Range{0, by_pairs_ ? 0 : count * width_}.shifted(pairs_.end);
  Matrix summarise = Matrix::Zero(2, pair_row(count, 0, 2));
  summarise.row(1).head(count).setConstant(1 - steady_share(blocks_, noise_));
  for (Index i = 0; i < count; ++i) {
    if (blocks_.touches_next[i]) summarise(0, pair_row(count, i, 1)) = -2;
  }
  summarise_ = Buffer(device, summarise);
}

const ScoreStatistic::Operators& ScoreStatistic::operators(int kind) {
  const auto [entry, is_new] = operators_.try_emplace(kind);
  Operators& made = entry->second;
  if (!is_new) return made;
  const WhitenedContrast white = contrast_.whitened(noise_, kind);
  const Range samples{0, white.own.rows()};
  made.to_coefficients = Buffer(device_, white.whitener.pull_back(white.others, samples));
  made.minus_fit = Buffer(device_, -white.others_unwhitened);
  made.to_observed = Buffer(device_, white.whitener.pull_back(white.own, samples));
  if (const double share = steady_share(blocks_, noise_); share > 0)
    made.to_scale = Buffer(device_, share * white.to_variance);
  const auto add_scores = [&](Range block) {
    const auto rows = white.inflated.middleRows(block.begin, block.size());
    made.to_scores.emplace_back(device_, white.whitener.pull_back(rows, block));
  };
  for (const Range block : blocks_.ranges) add_scores(block);
  for (const Blocks::Repeat& repeat : blocks_.repeats) add_scores(repeat.rows);
  return made;
}

void ScoreStatistic::score(int kind, Block residual, Block out) {
  const Operators& of = operators(kind);
  const Index count = blocks_.count();
  const auto product = [&](const Buffer& left, Buffer& buffer) {
    const Block result = buffer.resize(device_, left.block().rows, out.columns);
    device_.multiply(left.block(), residual, result, Update::assign);
    return result;
  };
  device_.multiply(of.minus_fit.block(), product(of.to_coefficients, coefficients_), residual,
                   Update::add);

  const Block scores =
      by_pairs_ ? spare_scores_.resize(device_, count * width_, out.columns) : out.slice(scores_);
  auto to_scores = of.to_scores.begin();
  const auto score_block = [&](Index block, Range rows, Update update) {
    device_.multiply((to_scores++)->block(), residual.slice(Whitener::reach(rows)),
                     scores.slice({block * width_, (block + 1) * width_}), update);
  };
  for (Index i = 0; i < count; ++i) score_block(i, blocks_.ranges[i], Update::assign);
  for (const auto& [block, rows] : blocks_.repeats) score_block(block, rows, Update::add);
  const Block pairs = out.slice(pairs_);
  device_.multiply_pairs(scores, count, by_pairs_ ? count - 1 : 1, pairs);
  device_.multiply(summarise_.block(), pairs.slice({0, summarise_.block().columns}),
                   out.slice({0, 2}), Update::assign);

  const Block parts = product(of.to_observed, parts_);
  device_.multiply_elements(parts, parts, parts);
  device_.multiply(ones_.block(), parts, out.row(0), Update::add);
  if (of.to_scale.block().rows == 0) return;
  const Block squares = squares_.resize(device_, residual.rows, out.columns);
  device_.multiply_elements(residual, residual, squares);
  device_.multiply(of.to_scale.block(), squares, out.row(1), Update::add);
}

void ScoreStatistic::rescore(int kind, const Indices& voxels, const Tile& responses,
                             std::vector<Tile>& strips) {
  const Index length = device_.grain().voxels;
  for (const Range part : split_by_length({0, std::ssize(voxels)}, length)) {
    const auto some = std::span(voxels).subspan(part.begin, part.size());
    const Buffer residual = Buffer::of_floats(device_, gathered(responses, blocks_.order, some));
    score(kind, residual.block(), scored_.resize(device_, scores_.end, residual.block().columns));
    const Tile values = compute::download(device_, scored_.block());
    for (Index i = 0; i < part.size(); ++i)
      strips[some[i] / length].col(some[i] % length) = values.col(i);
  }
}

void ScoreStatistic::load(const Tile& responses) {
  strips_.clear();
  // A voxel's kind shows only in its residuals, so all are first taken as typical.
  std::vector<Tile> strips;
  std::map<int, Indices> untypical;
  for (const Range strip : split_by_length({0, responses.cols()}, device_.grain().voxels)) {
    Tile ordered(blocks_.order.size(), strip.size());
    for (Index i = 0; i < ordered.rows(); ++i)
      ordered.row(i) = responses.row(blocks_.order[i]).segment(strip.begin, strip.size());
    const Buffer residual = Buffer::of_floats(device_, std::move(ordered));
    score(0, residual.block(), scored_.resize(device_, scores_.end, strip.size()));
    strips.push_back(compute::download(device_, scored_.block()));
    if (noise_.weights().size() == 0) continue;
    Index voxel = strip.begin;
    for (const int kind : noise_.kinds_of(compute::download(device_, residual.block()))) {
      if (kind != 0) untypical[kind].push_back(voxel);
      ++voxel;
    }
  }
  for (const auto& [kind, voxels] : untypical) rescore(kind, voxels, responses, strips);

  const Block summary = summary_.resize(device_, 3, responses.cols());
  for (const Range strip : compute::strips_of(device_, summary)) {
    strips_.push_back(Buffer::of_floats(device_, std::move(strips[strips_.size()])));
    device_.copy(strips_.back().block().slice({0, 2}), summary.slice({0, 2}).strip(strip));
  }
}

Tile ScoreStatistic::scaled_pairs() {
  const Index count = blocks_.count();
  Tile all(1 + pair_row(count, 0, count), summary_.block().columns);
  for (const Range strip : compute::strips_of(device_, summary_.block())) {
    const Block loaded = strips_.at(strip.begin / device_.grain().voxels).block();
    Block pairs = loaded.slice(pairs_);
    if (!by_pairs_) {
      pairs = parts_.resize(device_, all.rows() - 1, strip.size());
      device_.multiply_pairs(loaded.slice(scores_), count, count - 1, pairs);
    }
    const Block out = Block{all.data(), all.rows(), all.cols(), all.cols()}.strip(strip);
    device_.download(loaded.row(0), out.row(0));
    device_.download(pairs, out.slice({1, out.rows}));
  }
  const Eigen::RowVectorXf inverse =
      compute::download(device_, summary_.block().row(1)).cwiseInverse();
  for (Index row = 0; row < all.rows(); ++row) all.row(row).array() *= inverse.array();
  return all;
}

void ScoreStatistic::draw(Range draws, Range strip, Block out) {
  using Kind = SignOperators::Kind;
  const Block loaded = strips_.at(strip.begin / device_.grain().voxels).block();
  const Block pairs = loaded.slice(pairs_);
  if (by_pairs_) {
    device_.multiply(signs_.get(Kind::pairs, draws), pairs, out, Update::assign);
    return;
  }
  device_.multiply(signs_.get(Kind::neighbours, draws), pairs.slice({blocks_.count(), pairs.rows}),
                   out, Update::assign);
  for (Index column = 0; column < width_; ++column) {
    device_.multiply(signs_.get(Kind::signs, draws), loaded.slice(scores_).every(width_, column),
                     out, Update::add_square);
  }
}

}  // namespace gyrus::stats
