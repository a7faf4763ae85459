#include "gyrus/stats/sum_statistic.hpp"

namespace gyrus::stats {

SumStatistic::SumStatistic(compute::Device& device, const Tile& terms, SignOperators& signs,
                           SignOperators::Kind kind)
    : device_(device), signs_(signs), kind_(kind) {
  const double unflipped = kind == SignOperators::Kind::pairs ? 2 : 1;
  Tile summary = Tile::Zero(3, terms.cols());
  summary.row(1) = (unflipped * terms.cast<double>().colwise().norm()).cast<float>();
  terms_ = compute::Buffer::of_floats(device, compute::padded(terms));
  summary_ = compute::Buffer::of_floats(device, compute::padded(summary));
  // Summed as the draws are, so that a draw which flips nothing ties with it.
  device.multiply(compute::Buffer(device, Matrix::Constant(1, terms.rows(), unflipped)).block(),
                  terms_.block(), summary_.block().row(0), compute::Update::assign);
}

void SumStatistic::draw(Range draws, Range strip, compute::Block out) {
  device_.multiply(signs_.get(kind_, draws), terms_.block().strip(strip), out,
                   compute::Update::assign);
}

}  // namespace gyrus::stats
