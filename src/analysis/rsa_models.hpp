#pragma once

#include "gyrus/engine/job.hpp"
#include "gyrus/rsa/distances.hpp"
#include "rsa_items.hpp"

namespace gyrus::analysis::similarity {

/// Takes some features x items.
using FeatureSink = std::function<void(Range features, const Matrix& values)>;

/// Either features, or a matrix alone.
struct Layer {
  std::string name;   ///< empty for a model's only one
  std::string title;  ///< for messages: "FILE: layer L of model M"
  Index model = 0;
  double depth = NAN;              ///< from 0 to 1
  std::vector<std::string> cells;  ///< one per descriptive column

  Index width = 0;
  rsa::Distance distance = rsa::Distance::correlation;
  std::function<void(const FeatureSink&)> stream;
  std::function<rsa::Rdm()> matrix;
  double bytes = 0;  ///< to read it
};

struct Model {
  engine::Piece piece;
  std::string name;
  Range layers;
};

struct Models {
  /// Reads the tables and the headers, and refuses a layer with other items than these.
  Models(const config::Settings& settings, const Items& items);

  /// "MODEL", or "MODEL/LAYER".
  [[nodiscard]] std::string label(Index layer) const;

  std::vector<Model> all;
  std::vector<Layer> layers;
  std::vector<std::string> columns;  ///< the descriptive ones
  Indices controls;                  ///< layers
  /// Files that more than one model rests on.
  std::vector<std::filesystem::path> inputs;
};

}  // namespace gyrus::analysis::similarity
