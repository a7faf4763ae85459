#include <cmath>
#include <complex>
#include <numbers>

#include "gyrus/core/random.hpp"
#include "gyrus/film/measures.hpp"
#include "support/properties.hpp"

namespace gyrus::test {
namespace {

constexpr double turn = 2 * std::numbers::pi;
using Rows = std::vector<std::vector<float>>;

film::RowSink into(Rows& rows) {
  return [&rows](std::span<const float> row) { rows.emplace_back(row.begin(), row.end()); };
}

/// The sum over every pixel and frame, as the filter is defined.
double direct_amplitude(const std::vector<Tile>& frames, double rate, const film::Gabor& filter,
                        Index now) {
  const auto span = static_cast<Index>(rate * 2 / 3);
  const auto height = static_cast<double>(frames[0].rows());
  const auto width = static_cast<double>(frames[0].cols());
  const double angle = filter.direction * turn / 360;
  std::complex<double> sum;
  for (Index tap = 0; tap < span; ++tap) {
    const Index then = now + (span - 1) / 2 - tap;
    if (then < 0 || then >= std::ssize(frames)) continue;
    const double t = static_cast<double>(tap) / static_cast<double>(span) - 0.5;
    for (Index row = 0; row < frames[0].rows(); ++row) {
      for (Index column = 0; column < frames[0].cols(); ++column) {
        const double x = static_cast<double>(column) / (width - 1) * width / height - filter.x;
        const double y = static_cast<double>(row) / (height - 1) - filter.y;
        const double envelope =
            std::exp(-(x * x + y * y) / (2 * filter.width * filter.width) - t * t / 0.18);
        const double phase = filter.cycles * (x * std::cos(angle) - y * std::sin(angle)) +
                             filter.hertz * t * static_cast<double>(span) / rate;
        sum += std::polar(envelope, turn * phase) * double{frames[then](row, column)};
      }
    }
  }
  return std::abs(sum);
}

TEST(MotionEnergy, IsTheSumOverPixelsAndFrames) {
  expect_always(
      [] {
        RandomStream random(draw(0, 1000), "frames");
        const double rate = std::array{12.0, 25.0, 29.97}.at(draw(0, 3));
        std::vector frames(draw(1, 30), Tile(draw(36, 44), draw(20, 80)));
        Rows rows;
        film::MotionEnergy energy(frames[0].cols(), frames[0].rows(), rate, into(rows));
        for (Tile& frame : frames) {
          for (Index i = 0; i < frame.size(); ++i)
            frame(i) = static_cast<float>(100 * random.uniform());
          energy.add(frame);
        }
        energy.finish();
        RC_ASSERT(rows.size() == frames.size());
        for (int check = 0; check < 8; ++check) {
          const Index now = random.below(std::ssize(rows));
          const Index filter = random.below(std::ssize(energy.filters()));
          const double direct = direct_amplitude(frames, rate, energy.filters()[filter], now);
          RC_ASSERT(std::abs(std::exp(rows[now][filter]) - direct) < 0.05 + 1e-4 * direct);
        }
      },
      20);
}

TEST(Sound, PitchOfTonesIsWithinOnePercent) {
  expect_always(
      [] {
        const double hertz = 50 * std::pow(80, static_cast<double>(draw(0, 1001)) / 1000);
        // Some have overtones, and some lack the fundamental itself.
        const Index highest = hertz < 1000 ? draw(1, 6) : 1;
        const Index lowest = highest > 2 ? draw(1, 3) : 1;
        std::vector<float> samples(film::Sound::rate / 5);
        for (Index i = 0; i < std::ssize(samples); ++i) {
          for (Index k = lowest; k <= highest; ++k) {
            samples[i] += static_cast<float>(
                0.1 * std::sin(turn * hertz * static_cast<double>(k * i) / film::Sound::rate));
          }
        }
        Rows rows;
        film::Sound sound(into(rows));
        sound.add(samples);
        sound.finish();
        RC_ASSERT(rows.size() == 20U);
        for (Index row = 3; row < 17; ++row) RC_ASSERT(std::abs(rows[row][1] / hertz - 1) < 0.01);
      },
      100);
}

TEST(Sound, NoiseAndSilenceHaveNoPitch) {
  RandomStream random(1, "noise");
  std::vector<float> samples(film::Sound::rate);
  for (std::size_t i = 0; i < samples.size() / 2; ++i)
    samples[i] = static_cast<float>(random.normal());
  Rows rows;
  film::Sound sound(into(rows));
  sound.add(samples);
  sound.finish();
  for (Index row = 0; row < 100; ++row) {
    EXPECT_NEAR(rows[row][0], row < 50 ? 1 : 0, row < 50 ? 0.35 : 0);
    EXPECT_EQ(rows[row][1], 0);
  }
}

TEST(Averager, WeighsRowsByTheirOverlap) {
  expect_always([] {
    const Index from = draw(1, 12);
    const Index to = draw(1, 12);
    Rows rows;
    film::Averager averager(static_cast<double>(from) / 10, static_cast<double>(to) / 10,
                            into(rows));
    std::vector<float> ticks;
    for (Index row = draw(1, 40); row > 0; --row) {
      const auto value = static_cast<float>(draw(-9, 10));
      averager.add(std::array{value});
      ticks.insert(ticks.end(), from, value);
    }
    averager.finish();
    const std::vector<Range> parts = split_by_length({0, std::ssize(ticks)}, to);
    RC_ASSERT(rows.size() == parts.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const float mean = Eigen::ArrayXf::Map(&ticks[parts[i].begin], parts[i].size()).mean();
      RC_ASSERT(std::abs(rows[i][0] - mean) < 1e-4);
    }
  });
}

}  // namespace
}  // namespace gyrus::test
