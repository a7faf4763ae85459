#include "gyrus/stats/score_statistic.hpp"

namespace gyrus::stats {
namespace {

using compute::Block;
using compute::Buffer;
using compute::pair_row;
using compute::Update;

Index cost_by_scores(Index blocks, Index width) {
  return (blocks + 4) * width + blocks;
}

}  // namespace

Index ScoreStatistic::draw_cost(Index blocks, Index width) {
  return std::min(cost_by_scores(blocks, width), pair_row(blocks, 0, blocks));
}

ScoreStatistic::ScoreStatistic(compute::Device& device, const WhitenedContrast& contrast,
                               const Blocks& blocks, SignOperators& signs)
    : device_(device),
      blocks_(blocks),
      signs_(signs),
      width_(contrast.own.cols()),
      by_pairs_(draw_cost(blocks.count(), width_) < cost_by_scores(blocks.count(), width_)) {
  // Whitening is folded into the operators, so the responses are used as they are.
  const Range samples{0, contrast.own.rows()};
  to_coefficients_ = Buffer(device, contrast.whitener.pull_back(contrast.others, samples));
  minus_fit_ = Buffer(device, -contrast.others_unwhitened);
  to_observed_ = Buffer(device, contrast.whitener.pull_back(contrast.own, samples));
  ones_ = Buffer(device, Matrix::Ones(1, width_));
  for (const Range block : blocks.ranges) {
    const auto rows = contrast.inflated.middleRows(block.begin, block.size());
    to_scores_.emplace_back(device, contrast.whitener.pull_back(rows, block));
  }
  Matrix summarise = Matrix::Zero(2, pair_row(blocks.count(), 0, 2));
  summarise.row(1).head(blocks.count()).setOnes();
  for (Index i = 0; i < blocks.count(); ++i) {
    if (blocks.touches_next[i]) summarise(0, pair_row(blocks.count(), i, 1)) = -2;
  }
  summarise_ = Buffer(device, summarise);
}

void ScoreStatistic::load(Block responses) {
  const Index count = blocks_.count();
  const Index reach = by_pairs_ ? count - 1 : 1;
  const Block summary = summary_.resize(device_, 3, responses.columns);
  for (const Range strip : compute::strips_of(device_, responses)) {
    const auto product = [&](const Buffer& left, Block right, Buffer& buffer) {
      const Block out = buffer.resize(device_, left.block().rows, strip.size());
      device_.multiply(left.block(), right, out, Update::assign);
      return out;
    };
    const Block residual = residual_.resize(device_, responses.rows, strip.size());
    compute::gather(device_, responses.strip(strip), blocks_.order, residual);
    device_.multiply(minus_fit_.block(), product(to_coefficients_, residual, coefficients_),
                     residual, Update::add);

    Loaded& loaded = strips_[strip.begin];
    const Block scores =
        (by_pairs_ ? scores_ : loaded.scores).resize(device_, count * width_, strip.size());
    for (Index i = 0; i < count; ++i) {
      device_.multiply(to_scores_[i].block(), residual.slice(Whitener::reach(blocks_.ranges[i])),
                       scores.slice({i * width_, (i + 1) * width_}), Update::assign);
    }
    const Block pairs = loaded.pairs.resize(device_, pair_row(count, 0, reach + 1), strip.size());
    device_.multiply_pairs(scores, count, reach, pairs);

    device_.multiply(summarise_.block(), pairs.slice({0, summarise_.block().columns}),
                     summary.slice({0, 2}).strip(strip), Update::assign);
    const Block parts = product(to_observed_, residual, parts_);
    device_.multiply_elements(parts, parts, parts);
    device_.multiply(ones_.block(), parts, summary.row(0).strip(strip), Update::add);
  }
}

void ScoreStatistic::draw(Range draws, Range strip, Block out) {
  using Kind = SignOperators::Kind;
  const Loaded& loaded = strips_.at(strip.begin);
  const Block pairs = loaded.pairs.block();
  if (by_pairs_) {
    device_.multiply(signs_.get(Kind::pairs, draws), pairs, out, Update::assign);
    return;
  }
  device_.multiply(signs_.get(Kind::neighbours, draws), pairs.slice({blocks_.count(), pairs.rows}),
                   out, Update::assign);
  for (Index column = 0; column < width_; ++column) {
    device_.multiply(signs_.get(Kind::signs, draws), loaded.scores.block().every(width_, column),
                     out, Update::add_square);
  }
}

}  // namespace gyrus::stats
