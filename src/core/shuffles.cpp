#include "gyrus/core/shuffles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "gyrus/core/random.hpp"

namespace gyrus {
namespace {

/// A range of enumerated draws is found by stepping through those before it.
constexpr Index most_enumerated = 100'000;

}  // namespace

Shuffles::Shuffles(std::uint64_t seed, Indices labels, const Indices& strata, Index wanted)
    : labels_(std::move(labels)),
      members_(strata.empty() ? 0 : std::ranges::max(strata) + 1),
      count_(wanted) {
  seed_ =
      RandomStream(seed, fmt::format("{} in {}", fmt::join(labels_, " "), fmt::join(strata, " ")))
          .bits();
  std::map<Index, std::map<Index, Index>> counts;  // by label and stratum
  double log_share = 0;                            // either count may overflow
  for (Index member = 0; member < std::ssize(strata); ++member) {
    Indices& stratum = members_[strata[member]];
    stratum.push_back(member);
    const Index alike = ++counts[labels_[member]][strata[member]];
    // A multinomial coefficient, one member at a time.
    distinct_ = distinct_ * static_cast<double>(stratum.size()) / static_cast<double>(alike);
    log_share += std::log(alike) - std::log(stratum.size());
  }
  std::map<std::map<Index, Index>, double> labels_with;
  for (const auto& [label, per_stratum] : counts) log_share += std::log(++labels_with[per_stratum]);
  renamed_share_ = std::exp(log_share);
}

void Shuffles::enumerate_if_few() {
  if (distinct_ - 1 > static_cast<double>(std::min(count_, most_enumerated))) return;
  exhaustive_ = true;
  count_ = static_cast<Index>(distinct_) - 1;
}

std::vector<Indices> Shuffles::labellings(Range draws) const {
  std::vector<Indices> observed;
  for (const Indices& members : members_) {
    Indices& stratum = observed.emplace_back();
    for (const Index member : members) stratum.push_back(labels_[member]);
  }
  std::vector<Indices> result{labels_};
  std::vector<Indices> drawn = observed;
  for (Index draw = exhaustive_ ? 0 : draws.begin; draw < draws.end; ++draw) {
    if (exhaustive_) {
      // An odometer: a stratum that wraps round moves the next one on.
      for (Indices& stratum : drawn) {
        if (std::ranges::next_permutation(stratum).found) break;
      }
      if (draw < draws.begin) continue;
    } else {
      drawn = observed;
      RandomStream random(seed_, "labels", draw);
      for (Indices& stratum : drawn) random.shuffle(stratum);
    }
    Indices& labels = result.emplace_back(labels_.size());
    for (std::size_t stratum = 0; stratum < drawn.size(); ++stratum) {
      for (std::size_t i = 0; i < drawn[stratum].size(); ++i)
        labels[members_[stratum][i]] = drawn[stratum][i];
    }
  }
  return result;
}

}  // namespace gyrus
