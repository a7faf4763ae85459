#pragma once

#include "atlas.hpp"
#include "rsa_measured.hpp"
#include "trials.hpp"

namespace gyrus::analysis::similarity {

/// Matrices from the trials' patterns. An item's pattern is the mean of its trials.
class Responses final : public Measured {
 public:
  explicit Responses(const config::Settings& settings);

  [[nodiscard]] const Items& items() const override { return *items_; }
  [[nodiscard]] engine::Job start_job(const config::Settings& settings) const override;
  [[nodiscard]] Measurement measure(engine::Records& records, Index subject, Index region,
                                    const PatternSink& sink) const override;
  [[nodiscard]] Index voxels(Index subject, Index region) const override {
    return std::ssize(voxels_of(subject, region));
  }
  [[nodiscard]] double bytes() const override;
  [[nodiscard]] double cost(Index subject, Index region) const override;

  [[nodiscard]] const Indices& voxels_of(Index subject, Index region) const {
    return (*voxels_[subject])[region];
  }
  /// Of the crossnobis distance over this many voxels.
  [[nodiscard]] double crossnobis_cost(Index subject, Index voxels) const;
  /// Refuses more voxels than their covariance can be estimated for.
  void check_width(const config::Settings& settings, Index voxels) const;

  TrialStudy data;
  std::vector<rsa::Repeats> repeats;  ///< per subject
  std::optional<rsa::Noise> noise;    ///< if the distance is crossnobis

 private:
  void find_items(const config::Settings& settings);
  void find_regions(const config::Rsa& rsa);
  [[nodiscard]] Index widest() const;

  std::unique_ptr<Items> items_;
  std::vector<std::shared_ptr<const Atlas::Voxels>> voxels_;
};

}  // namespace gyrus::analysis::similarity
