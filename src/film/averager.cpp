#include "gyrus/film/measures.hpp"

namespace gyrus::film {
namespace {

/// Of a row taken: less than this is rounding.
constexpr double sliver = 1e-6;

}  // namespace

void Averager::add(std::span<const float> row) {
  const auto values = Eigen::ArrayXf::Map(row.data(), std::ssize(row));
  for (double from = taken_++; from < taken_ - sliver;) {
    const double end = (given_ + 1) * ratio_;
    const double overlap = std::min(end, taken_) - from;
    if (weight_ == 0) sum_.setZero(values.size());
    sum_ += overlap * values.cast<double>();
    weight_ += overlap;
    from += overlap;
    if (from > end - sliver) finish();
  }
}

void Averager::finish() {
  if (weight_ == 0) return;
  const Eigen::ArrayXf mean = (sum_ * (1 / weight_)).cast<float>();
  sink_({mean.data(), static_cast<std::size_t>(mean.size())});
  weight_ = 0;
  ++given_;
}

}  // namespace gyrus::film
