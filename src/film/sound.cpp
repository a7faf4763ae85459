#include <cmath>

#include "gyrus/film/measures.hpp"

namespace gyrus::film {
namespace {

constexpr Index shortest_period = Sound::rate / 4'400;
constexpr Index longest_period = Sound::rate / 48;
constexpr Index lags = longest_period + 2;
/// A pitch is that of its block and both neighbours.
constexpr Index window = 3;
/// Each lag compares samples at equal distances before and after a block.
constexpr Index margin = lags / 2 + 1;
/// Of the normalised difference: a dip this near the deepest will do, if any is this deep.
constexpr double near_deepest = 0.1;
constexpr double voiced_below = 0.3;
/// The mean square of -70 dB of full scale.
constexpr float silence = 1e-7F;

struct Dip {
  double lag;
  double depth;
};

/// The lowest point of the parabola through three lags.
Dip dip_at(const Eigen::ArrayXf& differences, Index lag) {
  const double slope = (differences[lag + 1] - differences[lag - 1]) / 2;
  const double bend = differences[lag + 1] + differences[lag - 1] - 2 * differences[lag];
  const double shift = bend > 0 ? -slope / bend : 0;
  return {static_cast<double>(lag) + shift, differences[lag] + slope * shift / 2};
}

/// 0 if there is none.
double pitch_of(const Eigen::ArrayXf& differences) {
  std::vector<Dip> dips;
  double deepest = 1;
  double sum = differences.head(shortest_period).sum();
  for (Index lag = shortest_period; lag <= longest_period; ++lag) {
    sum += differences[lag];
    if (differences[lag] >= differences[lag - 1] || differences[lag] > differences[lag + 1])
      continue;
    dips.push_back(dip_at(differences, lag));
    dips.back().depth *= static_cast<double>(lag) / sum;
    deepest = std::min(deepest, dips.back().depth);
  }
  if (deepest >= voiced_below) return 0;
  // Multiples of the period dip too.
  const auto first = std::ranges::find_if(
      dips, [&](const Dip& dip) { return dip.depth < deepest + near_deepest; });
  return Sound::rate / first->lag;
}

}  // namespace

Sound::Sound(RowSink sink)
    : sink_(std::move(sink)),
      samples_(margin),
      differences_(Eigen::ArrayXXf::Zero(lags, window)),
      squares_(Eigen::ArrayXf::Zero(window)) {}

void Sound::add(std::span<const float> samples) {
  heard_ += std::ssize(samples);
  for (const float sample : samples) {
    samples_.push_back(std::isfinite(sample) ? sample : 0);
    if (std::ssize(samples_) == block + 2 * margin) measure_block();
  }
}

void Sound::finish() {
  while (measured_ <= ceil_div(heard_, block)) {
    samples_.resize(block + 2 * margin);
    measure_block();
  }
}

void Sound::measure_block() {
  const auto shifted = [&](Index by) { return Eigen::ArrayXf::Map(&samples_[margin + by], block); };
  const Index slot = measured_ % window;
  squares_[slot] = shifted(0).square().mean();
  for (Index lag = 1; lag < lags; ++lag)
    differences_(lag, slot) = (shifted(-lag / 2) - shifted(lag - lag / 2)).square().sum();
  samples_.erase(samples_.begin(), samples_.begin() + block);
  if (measured_++ == 0) return;
  const float square = squares_[(slot + window - 1) % window];
  const auto pitch =
      static_cast<float>(square > silence ? pitch_of(differences_.rowwise().sum()) : 0);
  sink_(std::array{square, pitch, pitch > 0 ? 1.F : 0.F});
}

}  // namespace gyrus::film
