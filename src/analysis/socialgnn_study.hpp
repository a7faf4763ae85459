#pragma once

#include "clip_results.hpp"
#include "clip_splits.hpp"
#include "gyrus/agents/network.hpp"

namespace gyrus::analysis::socialgnn {

struct Model {
  config::JudgeModel wanted;
  agents::Encoding encoding;
  agents::NetworkShape shape;
  std::string inputs;                    ///< in words
  std::optional<agents::Network> saved;  ///< where weights are given
  Matrix predictions;                    ///< of an outside model: clips x classes
};

/// What people made of the clips.
struct Judgments {
  Judgments(const config::Settings& settings, const Clips& clips);

  std::vector<std::string> classes;
  Indices labels;  ///< -1 where a clip has none
  Matrix votes;    ///< clips x classes; all zero without ratings
};

struct Study {
  explicit Study(const config::Settings& given);

  [[nodiscard]] const config::SocialGnn& wanted() const { return *wanted_; }
  [[nodiscard]] Index classes() const { return std::ssize(people.classes); }
  /// `part` is the model. One that is not trained has only the last split's unit.
  [[nodiscard]] engine::Address address(Index model, Index split) const;
  /// "states" and "probabilities" of every clip at its end, by the model of that split.
  [[nodiscard]] Matrices answers(engine::Records& records, Index model, Index split) const;

  config::Settings settings;
  std::shared_ptr<const Clips> clips;
  Judgments people;
  ClipSplits folds;
  std::vector<Model> models;
  std::vector<std::filesystem::path> model_files;

 private:
  const config::SocialGnn* wanted_;
};

}  // namespace gyrus::analysis::socialgnn
