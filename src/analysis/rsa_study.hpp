#pragma once

#include "gyrus/rsa/compare.hpp"
#include "rsa_measured.hpp"
#include "rsa_models.hpp"

// The group, where there is one, is numbered after the last subject.
namespace gyrus::analysis::similarity {

/// Some layers of one model, which share their passes over the measurements.
struct Batch {
  Index model;
  Index number;  ///< within the model
  Range layers;
};

/// All that the stages share.
struct Study {
  Study(config::Settings checked, std::shared_ptr<const Measured> data);

  config::Settings settings;
  const config::Rsa& options;
  std::shared_ptr<const Measured> measured;
  const Items& items;
  Models models;
  rsa::Measure measure;
  std::vector<Batch> batches;
  std::vector<Range> region_blocks;  ///< each of which fits in memory with all its subjects

  [[nodiscard]] Index subjects() const { return std::ssize(measured->subjects); }
  /// With the group.
  [[nodiscard]] Index reported() const { return subjects() + (subjects() > 1 ? 1 : 0); }
  [[nodiscard]] std::string id(Index subject) const {
    return subject == subjects() ? "group" : measured->subjects[subject];
  }
  [[nodiscard]] Index regions() const { return std::ssize(measured->regions); }
  [[nodiscard]] Index layers() const { return std::ssize(models.layers); }
  [[nodiscard]] Index pairs() const { return rsa::pair_count(items.count()); }
  [[nodiscard]] bool has_controls() const { return !models.controls.empty(); }

  /// It holds nothing of other models, so that it is found again once some are added.
  [[nodiscard]] engine::Address address(const Batch& batch, Range block) const {
    return {
        .part = batch.number, .voxels = block, .draws = {0, settings.draws}, .piece = batch.model};
  }
  [[nodiscard]] const Batch& batch_at(const engine::Address& address) const;
};

using SharedStudy = std::shared_ptr<const Study>;

/// The matrices of rsa.control, each with its layer.
using Controls = std::vector<std::pair<Index, rsa::Scored>>;

/// All but a layer's own.
std::vector<const rsa::Scored*> controls_for(const Controls& controls, Index layer);

/// "A/B", or the one that is not empty.
std::string joined(const std::string& first, const std::string& second);

}  // namespace gyrus::analysis::similarity
