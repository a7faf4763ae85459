#pragma once

#include <functional>

#include "gyrus/core/matrix.hpp"
#include "subjects.hpp"

namespace gyrus::analysis {

/// The voxels of a group's maps: the union of its subjects' masks, where those lie on one grid.
class GroupSpace {
 public:
  /// The group takes all but its voxels from the subject `like`.
  explicit GroupSpace(const std::vector<Subject>& subjects, Index like = 0);

  /// False for a lone subject, or where the grids differ or no two masks meet.
  [[nodiscard]] bool exists() const { return exists_; }
  /// Every subject has the group's voxels and tiles.
  [[nodiscard]] bool is_uniform() const { return members_.empty(); }
  [[nodiscard]] const Subject& shape() const { return shape_; }

  /// From a subject's voxels to the group's, with NaN for those that it lacks.
  [[nodiscard]] Eigen::ArrayXf spread(Index subject, const Eigen::ArrayXf& values) const;
  [[nodiscard]] Array spread_doubles(Index subject, const Array& values) const;
  /// A subject's values for one of the group's tiles, from `read`, which is asked for the subject's
  /// own tiles. They are rows x voxels; any padding of their columns is dropped.
  [[nodiscard]] Tile gather(Index subject, Range tile, Index rows, float missing,
                            const std::function<Tile(Range own_tile)>& read) const;

 private:
  /// Of some of a subject's voxels, among the group's.
  [[nodiscard]] Indices places(Index subject, Range own) const;
  template <typename Values>
  Values spread_any(Index subject, const Values& values) const;

  struct Member {
    std::shared_ptr<const io::Space> space;
    std::vector<Range> tiles;
  };

  Subject shape_;
  bool exists_;
  std::vector<Member> members_;
};

/// The subjects whose number is the commonest, and of several such the lowest.
Indices commonest(const Indices& numbers);

}  // namespace gyrus::analysis
