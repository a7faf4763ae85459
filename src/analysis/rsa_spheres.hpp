#pragma once

#include "decoding_places.hpp"
#include "rsa_responses.hpp"

namespace gyrus::analysis::similarity {

/// The matrix of the sphere round each voxel. The group's, numbered after the last subject, is the
/// mean of the subjects'.
class SphereMatrices {
 public:
  SphereMatrices(const config::Settings& settings, const Responses& responses);

  /// Takes a place in the tile. The matrix is all NaN where the centre cannot be analysed.
  using Sink = std::function<void(Index place, rsa::Rdm matrix)>;
  void for_each(engine::Records& records, Index subject, Range tile, const Sink& sink) const;

  [[nodiscard]] Index widest() const { return places_.front().widest; }
  /// Of one sphere.
  [[nodiscard]] double cost(Index subject) const;
  [[nodiscard]] double bytes(Index subject, const std::vector<Range>& tiles) const;

 private:
  void of_subject(engine::Records& records, Index subject, Range tile, const Sink& sink) const;

  const Responses& responses_;
  std::vector<decoding::Places> places_;
};

}  // namespace gyrus::analysis::similarity
