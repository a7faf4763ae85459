#pragma once

#include "gyrus/config/decoding.hpp"
#include "gyrus/decode/spheres.hpp"
#include "subjects.hpp"

namespace gyrus::analysis::decoding {

/// Where one subject is decoded: the whole mask, each region of an atlas, or a sphere round each
/// voxel.
struct Places {
  std::vector<std::string> names;  ///< of regions, the same in all subjects; "" is the mask
  std::vector<Indices> regions;
  std::optional<decode::Spheres> spheres;
  Index count = 0;
  Index widest = 0;  ///< in voxels

  /// Ascending. A region that this subject lacks has none.
  [[nodiscard]] Indices voxels(Index place) const {
    return spheres ? spheres->around(place) : regions[place];
  }
};

/// Per subject. Their spaces must outlive the result.
std::vector<Places> make_places(const config::Decoding& decoding,
                                const std::vector<Subject>& subjects);

}  // namespace gyrus::analysis::decoding
