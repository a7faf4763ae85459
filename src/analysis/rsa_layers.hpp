#pragma once

#include "rsa_models.hpp"

// What is made of a layer as it streams past. None of it grows with the layer's width.
namespace gyrus::analysis::similarity {

struct Digest {
  rsa::Rdm matrix;
  Matrix kernel;  ///< for ridge: over the training items, and then the test items
};

struct Wanted {
  bool matrix = true;
  bool kernel = false;
};

/// A layer without features has no kernel.
Digest digest(const Layer& layer, const config::Settings& settings, const Items& items,
              Wanted wanted);

/// Refuses a layer with NaN or without variance.
void check_layer(const Layer& layer, const config::Settings& settings, const Items& items);

struct LayerCost {
  double check, digest, bytes;
};

LayerCost cost_of(const Layer& layer, const config::Settings& settings, const Items& items);

}  // namespace gyrus::analysis::similarity
