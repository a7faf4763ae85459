#include "gyrus/stats/leave_one_out.hpp"

#include <algorithm>
#include <numbers>

#include "leave_one_out_kernels.hpp"

namespace gyrus::stats {
namespace {

constexpr Index wanted_terms = 64;
/// A segment of this many voxels stays in the second-level cache between its steps.
constexpr Index strip_width = 256;

compute::Block block_of(Tile& tile) {
  return {tile.data(), tile.rows(), tile.cols(), tile.cols()};
}

/// Orthonormal, one per row.
Tile cosine_basis(Index length) {
  const auto samples = static_cast<double>(length);
  const Array phases = Array::LinSpaced(length, 0.5, samples - 0.5) * std::numbers::pi / samples;
  Tile basis(length, length);
  for (Index k = 0; k < length; ++k)
    basis.row(k) = (static_cast<double>(k) * phases).cos().matrix().normalized().cast<float>();
  return basis;
}

/// With x = a s + noise in each subject, its covariance with another is a b, and that of two others
/// is about b b. `others` counts them; two subjects can only be taken to be alike.
double shared_variance(double r, double own, double with_others, double among_others,
                       double others) {
  if (std::isnan(r) || r <= 0) return std::isnan(r) ? r : 0;
  if (others < 2) return r;
  if (among_others <= 0) return 0;
  return std::min(1.0, with_others * with_others * (others - 1) / (others * among_others * own));
}

}  // namespace

TermPlan::TermPlan(const std::vector<Range>& runs, const Blocks* stimuli) {
  for (const Range run : runs) {
    std::ranges::copy(split_evenly(run, ceil_div(run.size(), longest_segment)),
                      std::back_inserter(segments_));
  }
  if (stimuli != nullptr) {
    terms_ = stimuli->count();
    of_sample_.resize(stimuli->order.size());
    for (Index term = 0; term < terms_; ++term) {
      for (const Index i : indices_in(stimuli->ranges[term])) of_sample_[stimuli->order[i]] = term;
    }
    return;
  }
  constexpr Index most_terms = 2 * wanted_terms;
  for (const Range segment : segments_) {
    // Drift ties the segments' means and slopes together.
    const Index slow = segment.size() < 32 ? 1 : 2;
    const Index own =
        std::min(segment.size() - slow, ceil_div(wanted_terms, std::ssize(segments_)));
    for (Index i = 0; i < segment.size(); ++i) {
      of_sample_.push_back((terms_ + i * own / segment.size()) % most_terms);
      // In turn, so that each term has its share of the slow cosines that carry the signal.
      of_cosine_.push_back(i < slow ? -1 : (terms_ + i % own) % most_terms);
    }
    terms_ += own;
  }
  terms_ = std::min(terms_, most_terms);
}

LeaveOneOut::LeaveOneOut(const TermPlan& plan, Needs needs, Index subjects, Index width, Read read)
    : plan_(plan),
      needs_(needs),
      read_(std::move(read)),
      cpu_(compute::make_cpu_device()),
      own_(TermPlan::longest_segment, strip_width),
      own_cosines_(own_.rows(), own_.cols()),
      pairs_(Tile::Zero(compute::pair_row(needs.teams, 0, needs.teams), width)) {
  const Index samples = plan.segments().back().end;
  sum_.setZero(samples, width);
  squares_.setZero(needs.ceilings ? samples : 0, width);
  levelled_.setZero(needs.terms ? samples : 0, width);
  levelled_cosines_.resize(plan.has_frequencies() ? levelled_.rows() : 0, width);
  varying_.setZero(width);
  for (const Range segment : plan.segments()) add_segment(segment, subjects);
  pairs_.topRows(needs.teams).setZero();
  teams_ = {};
}

LeaveOneOut::~LeaveOneOut() = default;

void LeaveOneOut::add_segment(Range segment, Index subjects) {
  const Index length = segment.size();
  const Index width = sum_.cols();
  teams_.setZero(needs_.teams * length, width);
  Eigen::ArrayXf varying = Eigen::ArrayXf::Zero(width);
  for (Index subject = 0; subject < subjects; ++subject) {
    Tile values = read_(subject, segment);
    for (const Range strip : split_by_length({0, width}, strip_width)) {
      const compute::Block given = block_of(values).strip(strip);
      add_rows(given, block_of(sum_).slice(segment).strip(strip));
      if (!needs_.terms) continue;
      const compute::Block own = block_of(own_).slice({0, length}).strip({0, strip.size()});
      level(given, own);
      add_rows(own, block_of(levelled_).slice(segment).strip(strip));
      if (needs_.teams == 0) continue;
      const Range team = Range{0, length}.shifted(subject % needs_.teams * length);
      add_rows(own, block_of(teams_).slice(team).strip(strip));
    }
    if (!needs_.ceilings) continue;
    squares_.middleRows(segment.begin, length) += values.cwiseAbs2();
    Eigen::RowVectorXf largest = Eigen::RowVectorXf::Zero(width);
    for (const auto& row : values.rowwise()) largest = largest.cwiseMax(row.cwiseAbs());
    varying += (largest.array() > 0).cast<float>().transpose();
  }
  varying_ = varying_.max(varying);
  if (levelled_cosines_.size() > 0)
    to_cosines(block_of(levelled_).slice(segment), block_of(levelled_cosines_).slice(segment));
  if (needs_.teams == 0) return;
  Tile products(pairs_.rows(), width);
  cpu_->multiply_pairs(block_of(teams_), needs_.teams, needs_.teams - 1, block_of(products));
  pairs_ += products;
}

void LeaveOneOut::to_cosines(compute::Block values, compute::Block out) {
  Tile& basis = bases_[values.rows];
  if (basis.size() == 0) basis = cosine_basis(values.rows);
  cpu_->multiply(block_of(basis), values, out, compute::Update::assign);
}

void LeaveOneOut::add_terms(Range segment, compute::Block values, Range strip,
                            Agreement& agreement) {
  const auto room = [&](Tile& tile) {
    return block_of(tile).slice({0, segment.size()}).strip({0, strip.size()});
  };
  const auto part = [&](Tile& tile) { return block_of(tile).slice(segment).strip(strip); };
  level(values, room(own_));
  add_products(room(own_), part(levelled_), plan_.of_samples(segment),
               block_of(agreement.by_time).strip(strip));
  if (!plan_.has_frequencies()) return;
  to_cosines(room(own_), room(own_cosines_));
  add_products(room(own_cosines_), part(levelled_cosines_), plan_.of_cosines(segment),
               block_of(agreement.by_frequency).strip(strip));
}

Agreement LeaveOneOut::of(Index subject, const Indices& censored) {
  const Index width = sum_.cols();
  const Index terms = needs_.terms ? plan_.terms() : 0;
  Agreement agreement{.by_time = Tile::Zero(terms, width),
                      .by_frequency = Tile::Zero(plan_.has_frequencies() ? terms : 0, width)};
  using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Rows sums = Rows::Zero(Moments::count, width);
  Eigen::Array<double, 1, Eigen::Dynamic> all_squares = sums.row(0);
  Tile moments(Moments::count, width);
  for (const Range segment : plan_.segments()) {
    Tile values = read_(subject, segment);
    Indices kept = indices_in({0, segment.size()});
    std::erase_if(
        kept, [&](Index row) { return std::ranges::binary_search(censored, segment.begin + row); });
    for (const Range strip : split_by_length({0, width}, strip_width)) {
      const compute::Block given = block_of(values).strip(strip);
      sum_moments(given, block_of(sum_).slice(segment).strip(strip), kept,
                  block_of(moments).strip(strip));
      if (needs_.terms) add_terms(segment, given, strip, agreement);
    }
    sums += moments.array().cast<double>();
    for (const Index row : needs_.ceilings ? kept : Indices())
      all_squares += squares_.row(segment.begin + row).array().cast<double>();
  }

  const auto samples = static_cast<double>(sum_.rows() - std::ssize(censored));
  agreement.r.resize(width);
  agreement.ceiling.resize(needs_.ceilings ? width : 0);
  for (Index voxel = 0; voxel < width; ++voxel) {
    const auto sum = sums.col(voxel);
    const double own = sum[Moments::own_squares] - sum[Moments::own] * sum[Moments::own] / samples;
    const double others =
        sum[Moments::other_squares] - sum[Moments::other] * sum[Moments::other] / samples;
    const double both = sum[Moments::products] - sum[Moments::own] * sum[Moments::other] / samples;
    const double r =
        own > 0 && others > 0 ? std::clamp(both / std::sqrt(own * others), -1.0, 1.0) : NAN;
    agreement.r[voxel] = static_cast<float>(r);
    if (!needs_.ceilings) continue;
    const double among_others = others - (all_squares[voxel] - sum[Moments::own_squares]);
    agreement.ceiling[voxel] =
        static_cast<float>(shared_variance(r, own, both, among_others, varying_[voxel] - 1));
  }
  // Rounding in the cosines of a lone subject would pass for data.
  const Eigen::RowVectorXf defined = agreement.r.isFinite().cast<float>();
  agreement.by_frequency.array().rowwise() *= defined.array();
  return agreement;
}

double LeaveOneOut::bytes(Index samples, Index width, Needs needs) {
  const Index sums = 1 + (needs.terms ? 2 : 0) + (needs.ceilings ? 1 : 0);
  const Index rows = sums * samples + (needs.teams + 3) * TermPlan::longest_segment +
                     needs.teams * (needs.teams + 1) + 8 * wanted_terms;
  return 4 * static_cast<double>(rows * width);
}

}  // namespace gyrus::stats
