#include "inner_responses.hpp"

#include <algorithm>
#include <set>

namespace gyrus::ridge {
namespace {

using compute::Block;
using compute::Buffer;
using compute::Update;

/// The longest stretches of the outer training rows that no inner split cuts.
std::vector<Range> uncut_stretches(const design::NestedSplit& split) {
  std::set<Index> cuts;
  for (const design::Split& inner : split.inner) {
    for (const Indices* rows : {&inner.fit, &inner.held_out}) {
      for (const Range stretch : stretches_of(*rows)) cuts.insert({stretch.begin, stretch.end});
    }
  }
  std::vector<Range> stretches;
  for (const Index row : split.outer.fit) {
    if (cuts.contains(row)) stretches.push_back({row, row});
    ++stretches.back().end;
  }
  return stretches;
}

}  // namespace

ResponseRows::ResponseRows(compute::Device& device, const design::NestedSplit& split)
    : device_(device), split_(split) {
  for (const design::Split& inner : split.inner) {
    const Index samples = std::ssize(inner.fit);
    averages_.emplace_back(device, Matrix::Constant(1, samples, 1 / static_cast<double>(samples)));
  }
}

Responses ResponseRows::of_split(Block strip, Index inner) {
  const design::Split& split = split_.inner[inner];
  const Block fit = fit_.resize(device_, std::ssize(split.fit), strip.columns);
  const Block held_out = held_out_.resize(device_, std::ssize(split.held_out) + 1, strip.columns);
  compute::gather(device_, strip, split.fit, fit);
  compute::gather(device_, strip, split.held_out, held_out);
  device_.multiply(averages_[inner].block(), fit, held_out.row(held_out.rows - 1), Update::assign);
  return {fit, held_out};
}

ResponseSums::ResponseSums(compute::Device& device, const Fold& fold, const Indices& columns,
                           const std::vector<TrainingSet>& inner)
    : device_(device), height_(std::ssize(columns) + 1), stretches_(uncut_stretches(fold.split())) {
  Matrix features = Matrix::Ones(height_, fold.features().rows());
  features.topRows(height_ - 1) = fold.features()(Eigen::all, columns).transpose();
  features_ = Buffer(device, features);

  for (const TrainingSet& training : inner) {
    const design::Split& split = training.split();
    Matrix membership(2, stretches_.size());
    for (Index i = 0; i < membership.cols(); ++i) {
      membership(0, i) = std::ranges::binary_search(split.fit, stretches_[i].begin) ? 1 : 0;
      membership(1, i) = std::ranges::binary_search(split.held_out, stretches_[i].begin) ? 1 : 0;
    }
    // The two columns weigh the sums of y over the training and the held-out rows.
    Matrix centre_held_out(height_ - 1, 2);
    centre_held_out.col(0) = -training.held_out_rows(columns).colwise().sum().transpose() /
                             static_cast<double>(split.fit.size());
    centre_held_out.col(1) = -training.means(columns);
    combinations_.push_back({Buffer(device, membership), Buffer(device, centre_held_out.col(1)),
                             Buffer(device, centre_held_out)});
  }
}

void ResponseSums::load(Block strip) {
  const Block sums = by_stretch_.resize(device_, std::ssize(stretches_) * height_, strip.columns);
  for (Index i = 0; i < std::ssize(stretches_); ++i) {
    device_.multiply(features_.block().strip(stretches_[i]), strip.slice(stretches_[i]),
                     sums.slice({i * height_, (i + 1) * height_}), Update::assign);
  }
}

Responses ResponseSums::of_split(Index inner) {
  const Combination& combination = combinations_[inner];
  const Block sums = by_split_.resize(device_, 2 * height_, by_stretch_.block().columns);
  device_.multiply(combination.membership.block(), by_stretch_.block().joined(height_),
                   sums.joined(height_), Update::assign);
  const Block totals = sums.every(height_, height_ - 1);
  const Responses responses{sums.slice({0, height_ - 1}), sums.slice({height_, 2 * height_ - 1})};
  device_.multiply(combination.centre_fit.block(), totals.row(0), responses.fit, Update::add);
  device_.multiply(combination.centre_held_out.block(), totals, responses.held_out, Update::add);
  return responses;
}

double ResponseSums::multiply_adds() const {
  Index samples = 0;
  for (const Range stretch : stretches_) samples += stretch.size();
  return static_cast<double>(samples * height_);
}

}  // namespace gyrus::ridge
