#include "gyrus/decode/comparison.hpp"

namespace gyrus::decode {
namespace {

void align_sets(const Task& task, const Indices& partition, Tile& patterns) {
  Matrix means = Matrix::Zero(patterns.cols(), 2);
  Eigen::Array2d counts = Eigen::Array2d::Zero();
  for (const Trial& trial : task.trials()) {
    means.col(partition[trial.label]) += patterns.row(trial.row).cast<double>();
    ++counts[partition[trial.label]];
  }
  const Eigen::RowVectorXf half_gap =
      ((means.col(1) / counts[1] - means.col(0) / counts[0]) / 2).cast<float>();
  for (const Trial& trial : task.trials())
    patterns.row(trial.row) += (partition[trial.label] == 0 ? 1.0F : -1.0F) * half_gap;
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
  align_sets(task, partitions.front(), patterns);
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
