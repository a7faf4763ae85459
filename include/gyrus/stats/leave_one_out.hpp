#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "gyrus/compute/device.hpp"
#include "gyrus/core/matrix.hpp"
#include "gyrus/stats/blocks.hpp"

// Each subject against the sum of the others, and the terms whose signs its tests flip.
// docs/isc.md gives the reasons.
namespace gyrus::stats {

/// How the products of two series are summed into terms: by time, and by frequency.
class TermPlan {
 public:
  /// With `stimuli`, the samples are trials, and a term is a block of those.
  explicit TermPlan(const std::vector<Range>& runs, const Blocks* stimuli = nullptr);

  [[nodiscard]] Index terms() const { return terms_; }
  [[nodiscard]] bool has_frequencies() const { return !of_cosine_.empty(); }
  /// Each is centred, scaled and transformed on its own.
  [[nodiscard]] const std::vector<Range>& segments() const { return segments_; }
  [[nodiscard]] std::span<const Index> of_samples(Range segment) const {
    return std::span(of_sample_).subspan(segment.begin, segment.size());
  }
  /// Of a segment's cosines, slowest first; -1 for one that is too slow to take part.
  [[nodiscard]] std::span<const Index> of_cosines(Range segment) const {
    return std::span(of_cosine_).subspan(segment.begin, segment.size());
  }

  static constexpr Index longest_segment = 160;

 private:
  std::vector<Range> segments_;
  Index terms_ = 0;
  Indices of_sample_, of_cosine_;
};

/// One subject's voxels. `r` is NaN, and the terms are zero, where it or all others are constant.
struct Agreement {
  Eigen::ArrayXf r;
  Eigen::ArrayXf ceiling;  ///< the share of its variance that the others' common signal explains
  Tile by_time, by_frequency;  ///< terms x voxels
};

/// For one tile. It reads each subject twice, and holds none.
class LeaveOneOut {
 public:
  /// Some samples x voxels, padded for a device.
  using Read = std::function<Tile(Index subject, Range samples)>;

  struct Needs {
    bool terms = false;
    bool ceilings = false;
    Index teams = 0;  ///< that the subjects are dealt into in turn, for `pairs`
  };

  /// `plan` must outlive it. `width` is that of the padded tile.
  LeaveOneOut(const TermPlan& plan, Needs needs, Index subjects, Index width, Read read);
  ~LeaveOneOut();

  /// `censored` are its samples that hold no data, in ascending order.
  [[nodiscard]] Agreement of(Index subject, const Indices& censored);
  /// The products of each two teams, in the rows of compute::pair_row; zero for a team with itself.
  [[nodiscard]] const Tile& pairs() const { return pairs_; }

  static double bytes(Index samples, Index width, Needs needs);

 private:
  void add_segment(Range segment, Index subjects);
  void add_terms(Range segment, compute::Block values, Range strip, Agreement& agreement);
  void to_cosines(compute::Block values, compute::Block out);

  const TermPlan& plan_;
  Needs needs_;
  Read read_;
  std::unique_ptr<compute::Device> cpu_;
  std::map<Index, Tile> bases_;                               ///< of cosines, by length
  Tile own_, own_cosines_, teams_;                            // room to work in
  Tile sum_, squares_, levelled_, levelled_cosines_, pairs_;  // over the subjects
  Eigen::ArrayXf varying_;                                    ///< the subjects that have each voxel
};

}  // namespace gyrus::stats
