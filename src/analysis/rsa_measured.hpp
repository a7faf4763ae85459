#pragma once

#include "gyrus/engine/job.hpp"
#include "gyrus/rsa/distances.hpp"
#include "rsa_items.hpp"

// What the models are compared with: a matrix for each subject and region.
namespace gyrus::analysis::similarity {

struct Measurement {
  rsa::Rdm whole;
  std::array<rsa::Rdm, 2> halves;  ///< from independent data; empty if there are none
};

/// Takes a region's patterns, one piece after the other, as voxels x items. A voxel that cannot be
/// analysed is NaN.
using PatternSink = std::function<void(Range voxels, const Matrix& patterns)>;

inline constexpr Index widest_piece = 1920;

/// Of a region with this many voxels.
inline std::vector<Range> pieces_of(Index voxels) {
  return split_by_length({0, voxels}, widest_piece);
}

class Measured {
 public:
  virtual ~Measured() = default;

  [[nodiscard]] virtual const Items& items() const = 0;
  /// With its identity, its first note and any stages that `measure` reads.
  [[nodiscard]] virtual engine::Job start_job(const config::Settings& settings) const = 0;
  [[nodiscard]] virtual Measurement measure(engine::Records& records, Index subject, Index region,
                                            const PatternSink& sink) const = 0;
  /// 0 where there are no patterns.
  [[nodiscard]] virtual Index voxels(Index /*subject*/, Index /*region*/) const { return 0; }
  /// Those of `measure`, beyond some matrices of items x items.
  [[nodiscard]] virtual double bytes() const { return 0; }
  [[nodiscard]] virtual double cost(Index /*subject*/, Index /*region*/) const { return 0; }

  std::vector<std::string> subjects;
  std::vector<std::string> regions;  ///< a lone one may have no name
  /// Between predicted patterns.
  rsa::Distance distance = rsa::Distance::absolute;
  std::vector<std::vector<rsa::Triplet>> triplets;  ///< per subject, if that is what was measured
  bool reads_records = false;
};

/// data.rdms, data.triplets or data.ratings.
std::unique_ptr<Measured> open_tables(const config::Settings& settings);

}  // namespace gyrus::analysis::similarity
