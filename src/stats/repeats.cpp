#include "gyrus/stats/repeats.hpp"

namespace gyrus::stats {

Eigen::ArrayXf repeatable_variance(const Tile& values, const std::vector<Indices>& repeats) {
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;
  Row sum = Row::Zero(values.cols());
  Row squares = sum;
  Row between = sum;
  double samples = 0;
  for (const Indices& rows : repeats) {
    Row own = Row::Zero(values.cols());
    for (const Index row : rows) {
      own += values.row(row).array().cast<double>();
      squares += values.row(row).array().cast<double>().square();
    }
    sum += own;
    between += own.square() / static_cast<double>(rows.size());
    samples += static_cast<double>(rows.size());
  }
  const Row noise = (squares - between) / (samples - static_cast<double>(repeats.size()));
  const Row total = (squares - sum.square() / samples) / (samples - 1);
  return (total > 0).select((1 - noise / total).max(0).min(1), NAN).cast<float>().transpose();
}

}  // namespace gyrus::stats
