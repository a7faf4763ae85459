#include "gyrus/stats/remainder.hpp"

#include "gyrus/core/random.hpp"
#include "subspace.hpp"

namespace gyrus::stats {
namespace {

Whitener whitener_of(const Matrix& columns, const Matrix& others, const Sampling& sampling) {
  if (!sampling.tr) return {{}, sampling.runs};
  constexpr Index mixtures = 16;
  const Matrix some = random_mixtures(unit_columns(without(others, columns)), mixtures);
  return {fit_autoregression(others, some, sampling.runs), sampling.runs};
}

/// A mere shift in time would keep the periodogram, which responses to the real features share.
/// That doubles the variance of their correlation.
Indices recut(RandomStream& random, Index samples) {
  const Index shift = random.below(samples);
  const std::vector<Range> pieces =
      split_evenly({0, samples}, std::clamp<Index>(samples / 12, 2, 24));
  Indices order = indices_in({0, std::ssize(pieces)});
  random.shuffle(order);
  Indices rows;
  for (const Index number : order) {
    Indices piece = indices_in(pieces[number].shifted(shift));
    if (random.below(2) == 1) std::ranges::reverse(piece);
    for (const Index row : piece) rows.push_back(row % samples);
  }
  return rows;
}

/// Every showing of a film is recut alike.
Indices recut(RandomStream& random, const Blocks& blocks) {
  Indices distinct;
  for (const Range block : blocks.ranges)
    std::ranges::copy(indices_in(block), std::back_inserter(distinct));
  const Indices sources = recut(random, std::ssize(distinct));
  Indices rows(blocks.order.size());
  for (std::size_t i = 0; i < distinct.size(); ++i) rows[distinct[i]] = distinct[sources[i]];
  for (const auto& [block, again] : blocks.repeats)
    std::copy_n(rows.begin() + blocks.ranges[block].begin, again.size(),
                rows.begin() + again.begin);
  return rows;
}

/// A block takes the rows of another, in cycles where that one is shorter.
Indices traded(RandomStream& random, const Blocks& blocks) {
  Indices sources = indices_in({0, blocks.count()});
  random.shuffle(sources);
  Indices rows;
  for (Index block = 0; block < blocks.count(); ++block) {
    const Range source = blocks.ranges[sources[block]];
    for (Index i = 0; i < blocks.ranges[block].size(); ++i)
      rows.push_back(source.begin + i % source.size());
  }
  return rows;
}

}  // namespace

Remainder::Remainder(const design::Features& features, Indices tested, const Contrast& contrast,
                     const Matrix& removed)
    : features_(features),
      sampling_(contrast.sampling()),
      tested_(std::move(tested)),
      others_(contrast.others_with(removed)),
      remainder_(features.values(sampling_.blocks.order, tested_)),
      whitener_(whitener_of(remainder_, others_, sampling_)) {
  others_ = orthonormal(whitener_.apply(others_));
  remainder_ = without(others_, whitener_.apply(remainder_));
  inflated_ = inflate(remainder_, others_, sampling_.blocks);
}

design::Features Remainder::flipped(const Eigen::RowVectorXf& signs) const {
  Matrix remainder = inflated_;
  for (Index block = 0; block < signs.size(); ++block)
    remainder(sampling_.blocks.rows_of(block), Eigen::all) *= signs[block];
  return with(remainder);
}

design::Features Remainder::moved(std::uint64_t seed, Index number) const {
  RandomStream random(seed, "meaningless features", number);
  const Indices rows =
      sampling_.tr ? recut(random, sampling_.blocks) : traded(random, sampling_.blocks);
  return with(remainder_(rows, Eigen::all));
}

design::Features Remainder::with(const Matrix& remainder) const {
  const Matrix change =
      unit_columns(without(others_, remainder)) * remainder_.colwise().norm().asDiagonal() -
      remainder_;
  design::Features features = features_;
  features.values(sampling_.blocks.order, tested_) += whitener_.undo(change);
  return features;
}

}  // namespace gyrus::stats
