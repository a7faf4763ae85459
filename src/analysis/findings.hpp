#pragma once

#include "composition_study.hpp"

// Single figures with their nulls, for each subject and for the group.
namespace gyrus::analysis::composition {

struct Finding {
  enum class Kind {
    greater,    ///< tested against draws at or above it
    two_sided,  ///< against draws at least as far from zero
    r_hat       ///< warned of where it is high, and not averaged over the subjects
  };

  std::string model;
  std::string measure;
  Vector series;  ///< the value, and then any draws of its null
  Kind kind = Kind::greater;
};

using Findings = std::vector<Finding>;

/// How to get one subject's findings, which have the same names for all.
struct Inquiry {
  std::string name;  ///< of its stage
  std::function<Findings(engine::Records&, Index subject)> find;
  double cost_per_draw = 0;
  bool reads_patterns = false;
};

/// Adds a stage, and the findings to the summary. The group's
/// draws are the means of the subjects', who share each draw's permutation.
void add_inquiry(engine::Job& job, const SharedStudy& study, const Inquiry& inquiry);

/// A figure of some items, given by their places in a list.
using ItemFigure = std::function<double(const Indices& places)>;

/// The figure of the first level's `items` less that of the second's, and its relabelled draws.
Finding between_levels(const Study& study, const PhraseSet& set, const Indices& items,
                       const std::string& model, const std::string& measure,
                       const ItemFigure& figure);

/// The features that each phrase gets at these places in a series: first its own, then shuffled.
std::vector<Indices> phrase_orders(std::uint64_t seed, Index phrases, Range places);

}  // namespace gyrus::analysis::composition
