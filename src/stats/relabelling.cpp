#include "gyrus/stats/relabelling.hpp"

#include <map>

#include "gyrus/core/random.hpp"

namespace gyrus::stats {

Relabelling::Relabelling(std::uint64_t seed, Indices labels, const Indices& stimuli)
    : seed_(seed), labels_(std::move(labels)), strata_(1) {
  std::map<Index, Indices> by_stimulus;
  for (Index item = 0; item < std::ssize(labels_); ++item) {
    if (labels_[item] >= 0) by_stimulus[stimuli[item]].push_back(item);
  }
  for (const auto& [stimulus, items] : by_stimulus) {
    if (items.size() > 1) {
      strata_.push_back(items);
    } else {
      strata_.front().push_back(items.front());
    }
  }
}

Indices Relabelling::draw(Index number) const {
  RandomStream random(seed_, "relabel", number);
  Indices labels = labels_;
  for (const Indices& stratum : strata_) {
    Indices sources = stratum;
    random.shuffle(sources);
    for (std::size_t i = 0; i < stratum.size(); ++i) labels[stratum[i]] = labels_[sources[i]];
  }
  return labels;
}

}  // namespace gyrus::stats
