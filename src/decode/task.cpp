#include "gyrus/decode/task.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "gyrus/design/stability.hpp"

namespace gyrus::decode {
namespace {

/// Numbers keys in order of appearance.
template <typename Key>
Index number_of(std::map<Key, Index>& numbers, const Key& key) {
  return numbers.try_emplace(key, std::ssize(numbers)).first->second;
}

using Cell = std::tuple<Index, bool, bool, Index>;

/// What `average` joins.
Cell cell_of(const Trial& trial, Index label) {
  return {trial.fold, trial.trains, trial.is_tested, label};
}

/// Classifies one fold of some samples, and prepares again only if its voxels change.
class Fold {
 public:
  Fold(const Method& method, Index classes, const Tile& samples, const Array& offsets,
       const design::Split& split)
      : method_(method), classes_(classes), samples_(samples), offsets_(offsets), split_(split) {}

  void classify(const Indices& labels, Score& sum, Confusion* confusion) {
    if (method_.stable_voxels > 0 && method_.stable_voxels < samples_.cols()) {
      const design::Stability stability(samples_,
                                        design::arrange_repeats(split_.fit, labels, classes_));
      prepare(design::most_stable(stability.without(), method_.stable_voxels));
    } else if (!classifier_) {
      prepare(indices_in({0, samples_.cols()}));
    }
    training_labels_.clear();
    for (const Index sample : split_.fit) training_labels_.push_back(labels[sample]);
    classifier_->score(training_labels_, scores_);

    for (Index i = 0; i < scores_.cols(); ++i) {
      const Index truth = labels[split_.held_out[i]];
      const std::span<const float> scores(&scores_(0, i), classes_);
      Index lower = 0;
      Index not_higher = 0;
      for (const float score : scores) {
        lower += score < scores[truth];
        not_higher += score <= scores[truth];
      }
      sum.half_ranks += lower + not_higher - 1;
      if (not_higher < classes_ && confusion == nullptr) continue;
      const Index predicted = std::ranges::max_element(scores) - scores.begin();
      sum.correct += predicted == truth;
      if (confusion != nullptr) ++(*confusion)(truth, predicted);
    }
  }

 private:
  void prepare(const Indices& voxels) {
    const RowVector offsets = offsets_(voxels).transpose();
    const auto values = [&](const Indices& rows) {
      return Matrix(samples_(rows, voxels).cast<double>().rowwise() + offsets);
    };
    classifier_ = make_classifier(method_, classes_, values(split_.fit), values(split_.held_out));
  }

  const Method& method_;
  Index classes_;
  const Tile& samples_;
  const Array& offsets_;
  const design::Split& split_;
  std::unique_ptr<Classifier> classifier_;
  Indices training_labels_;
  Eigen::MatrixXf scores_;
};

std::vector<design::Split> splits_of(const std::vector<Trial>& samples) {
  std::vector<Range> folds;
  for (Index i = 0; i < std::ssize(samples); ++i) {
    if (i == 0 || samples[i].fold != samples[i - 1].fold) folds.push_back({i, i});
    ++folds.back().end;
  }
  std::vector<design::Split> splits =
      design::make_splits(indices_in({0, std::ssize(samples)}), folds, {});
  for (design::Split& split : splits) {
    std::erase_if(split.fit, [&](Index i) { return !samples[i].trains; });
    std::erase_if(split.held_out, [&](Index i) { return !samples[i].is_tested; });
  }
  std::erase_if(splits, [](const design::Split& split) { return split.held_out.empty(); });
  return splits;
}

}  // namespace

Task::Task(std::vector<Trial> trials, Index classes, bool average)
    : trials_(std::move(trials)), classes_(classes), average_(average) {
  std::ranges::sort(trials_, {}, [](const Trial& t) { return std::tuple(t.fold, t.run, t.row); });
  std::map<Cell, Index> strata;
  std::map<std::tuple<Index, Index, Index>, Index> blocks;
  std::map<Cell, Index> cells;
  for (Trial& trial : trials_) {
    const Index stratum = number_of(strata, cell_of(trial, trial.run));
    trial.block = number_of(blocks, {stratum, trial.block, trial.label});
    if (trial.block == std::ssize(observed_)) {
      observed_.push_back(trial.label);
      strata_.push_back(stratum);
    }
    sample_of_.push_back(average ? number_of(cells, cell_of(trial, trial.label))
                                 : std::ssize(samples_));
    if (sample_of_.back() == std::ssize(samples_)) samples_.push_back(trial);
  }
  regroups_ = average && cells.size() < blocks.size();
  splits_ = splits_of(samples_);
  tested_ = static_cast<double>(std::ranges::count_if(samples_, &Trial::is_tested));
}

Shuffles Task::shuffles(std::uint64_t seed, Index draws) const {
  return {seed, observed_, strata_, draws};
}

Tile Task::sample_patterns(const Tile& patterns, const Indices& labelling) const {
  std::map<Cell, Index> cells;
  if (regroups_) {
    for (const Trial& sample : samples_) number_of(cells, cell_of(sample, sample.label));
  }
  Tile sums = Tile::Zero(std::ssize(samples_), patterns.cols());
  Eigen::ArrayXf counts = Eigen::ArrayXf::Zero(sums.rows());
  for (std::size_t i = 0; i < trials_.size(); ++i) {
    const Trial& trial = trials_[i];
    const Index sample =
        regroups_ ? cells.at(cell_of(trial, labelling[trial.block])) : sample_of_[i];
    sums.row(sample) += patterns.row(trial.row);
    ++counts[sample];
  }
  for (Index sample = 0; sample < sums.rows(); ++sample) {
    if (counts[sample] > 1) sums.row(sample) /= counts[sample];
  }
  return sums;
}

Decoded Task::decode(const Method& method, const Tile& patterns, const Array& offsets,
                     const std::vector<Indices>& labellings) const {
  Decoded result{std::vector<Score>(labellings.size()), Confusion::Zero(classes_, classes_)};
  Indices labels(samples_.size());
  const Index count = std::ssize(labellings);
  for (const Range alike : split_by_length({0, count}, regroups_ ? 1 : count)) {
    const Tile samples = sample_patterns(patterns, labellings[alike.begin]);
    for (const design::Split& split : splits_) {
      Fold fold(method, classes_, samples, offsets, split);
      for (Index draw = alike.begin; draw < alike.end; ++draw) {
        for (std::size_t i = 0; i < labels.size(); ++i)
          labels[i] = regroups_ ? samples_[i].label : labellings[draw][samples_[i].block];
        fold.classify(labels, result.scores[draw], draw == 0 ? &result.confusion : nullptr);
      }
    }
  }
  return result;
}

}  // namespace gyrus::decode
