#pragma once

#include <map>

#include "gyrus/design/folds.hpp"
#include "gyrus/stats/contrast.hpp"
#include "subjects.hpp"

// How a subject's samples are grouped: into folds, and into the blocks of the null.
namespace gyrus::analysis {

/// Numbers the distinct keys in order of appearance.
template <typename Key>
Indices number_distinct(const std::vector<Key>& keys) {
  std::map<Key, Index> numbers;
  Indices numbered;
  for (const Key& key : keys)
    numbered.push_back(numbers.try_emplace(key, std::ssize(numbers)).first->second);
  return numbered;
}

/// The gap that the config gives, or else the default for these folds.
Index gap_for(const config::Settings& settings, const config::FoldRule& rule);

/// Refuses more folds than their lists of rows have room for.
void check_fold_rows(const config::Settings& settings, Index outer, Index inner, Index samples);

/// Refuses folds that are empty or leave nothing to train on.
std::vector<design::NestedSplit> make_folds(const config::Settings& settings,
                                            const Subject& subject);

/// Per sample, from data.samples.
std::vector<std::string> read_items(const config::Data& data, const Subject& subject);

stats::Sampling make_sampling(const config::Data& data, const Subject& subject,
                              const Matrix& features);

}  // namespace gyrus::analysis
