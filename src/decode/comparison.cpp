#include "gyrus/decode/comparison.hpp"

namespace gyrus::decode {
namespace {

/// The squared gap between the sets' mean patterns may be this many times what a random division
/// leaves. Closing it fully would make the draws vary too little.
constexpr double widest_gap = 2;

void narrow_gap(const Task& task, const Indices& partition, Tile& patterns) {
  Matrix means = Matrix::Zero(patterns.cols(), task.classes());
  Vector counts = Vector::Zero(task.classes());
  for (const Trial& trial : task.trials()) {
    means.col(trial.label) += patterns.row(trial.row).cast<double>();
    ++counts[trial.label];
  }
  means *= counts.cwiseInverse().asDiagonal();
  Matrix centres = Matrix::Zero(patterns.cols(), 2);
  Eigen::Array2d sizes = Eigen::Array2d::Zero();
  for (const Index side : partition) ++sizes[side];
  for (Index label = 0; label < task.classes(); ++label)
    centres.col(partition[label]) += means.col(label) / sizes[partition[label]];

  const double spread = (means - centres(Eigen::all, partition)).squaredNorm() / (sizes.sum() - 2);
  const double allowed = std::sqrt(widest_gap * spread * sizes.inverse().sum());
  const Vector gap = centres.col(1) - centres.col(0);
  if (gap.norm() <= allowed) return;
  const Eigen::RowVectorXf half_excess = (gap * (1 - allowed / gap.norm()) / 2).cast<float>();
  for (const Trial& trial : task.trials())
    patterns.row(trial.row) += (partition[trial.label] == 0 ? 1.0F : -1.0F) * half_excess;
}

Task subtask(const Task& task, const Indices& partition, Index side) {
  Indices numbers;
  Index classes = 0;
  for (const Index mark : partition) numbers.push_back(mark == side ? classes++ : -1);
  std::vector<Trial> trials = task.trials();
  for (Trial& trial : trials) trial.label = numbers[trial.label];
  std::erase_if(trials, [](const Trial& trial) { return trial.label < 0; });
  return {std::move(trials), classes, task.averages()};
}

}  // namespace

std::vector<double> compare_sets(const Task& task, const Method& method, Tile patterns,
                                 const Array& offsets, const std::vector<Indices>& partitions) {
  narrow_gap(task, partitions.front(), patterns);
  std::vector<double> differences;
  for (const Indices& partition : partitions) {
    const auto rank_accuracy = [&](Index side) {
      const Task set = subtask(task, partition, side);
      return set.rank_accuracy(set.decode(method, patterns, offsets, {set.observed()}).scores[0]);
    };
    differences.push_back(rank_accuracy(1) - rank_accuracy(0));
  }
  return differences;
}

}  // namespace gyrus::decode
