#pragma once

#include "gyrus/config/settings.hpp"

// docs/trajectories.md, docs/socialgnn.md and docs/fields.md describe each key.
namespace gyrus::config {

/// What the tables call their columns.
struct TrackColumns {
  std::string clip, time, entity, x, y, label, rating;
};

struct ClipFolds {
  Index folds = 5;  ///< 0: nothing is held out
  Index repeats = 1;
  // Columns of the clips table.
  std::optional<std::string> group;
  std::optional<std::string> split;
};

/// A network, or a table of an outside model's predictions.
struct JudgeModel {
  std::string name;
  std::string network;              ///< empty with predictions
  std::vector<std::string> inputs;  ///< of a node; empty: all
  std::optional<std::filesystem::path> weights;
  std::string saved_as;
  bool slots_as_listed = false;
  std::optional<std::filesystem::path> predictions;
  std::optional<std::string> column;  ///< of labels
  std::string prefix;                 ///< before the classes, in the columns of probabilities

  [[nodiscard]] bool is_trained() const { return !weights && !predictions; }
};

struct SocialGnn {
  std::vector<std::string> classes;
  std::vector<std::string> context;
  std::vector<std::vector<std::string>> walls;
  double reach = 1.2;
  Index edge_width = 64;
  Index hidden = 16;
  Index epochs = 100;
  Index batch = 20;
  double learning_rate = 1e-3;
  double penalty = 0.05;
  std::map<std::string, double> class_weights;  ///< empty: balanced
  std::vector<JudgeModel> models;
  std::vector<std::pair<Index, Index>> comparisons;
};

struct InteractiveFields {
  std::vector<std::string> interacting;  ///< labels; empty: they are 1 and 0
  Index count = 15;
  Index sweeps = 100;
  Index chains = 4;
  std::optional<std::filesystem::path> weights;
  std::optional<double> switching;
  double temperature = 1;
  Index synthesised_clips = 0;  ///< of each class
  Index synthesised_steps = 50;
};

struct Trajectories {
  std::filesystem::path file;
  std::optional<std::filesystem::path> clips;
  std::optional<std::filesystem::path> ratings;
  TrackColumns columns;
  std::optional<double> step;
  std::vector<std::string> entities;
  bool skip_unusable = false;
  ClipFolds cv;

  // Only for the networks.
  std::vector<std::string> optional;
  std::optional<std::vector<std::string>> attributes;
  std::vector<std::string> held;
  std::optional<std::filesystem::path> features;
  std::optional<std::string> edges;
  std::optional<double> size;

  // The analysis has one of these.
  std::optional<SocialGnn> socialgnn;
  std::optional<InteractiveFields> fields;
};

class Value;

/// These find only the seed read.
void read_socialgnn(const Value& root, Settings& settings);
void read_fields(const Value& root, Settings& settings);

}  // namespace gyrus::config
