#pragma once

#include <array>

#include "gyrus/core/matrix.hpp"
#include "gyrus/film/film.hpp"

// The perceptual measures of a film. Each takes a stream, and holds only a short stretch of it.
namespace gyrus::film {

using RowSink = std::function<void(std::span<const float>)>;

/// The means over the pixels of hue, saturation and brightness, each from 0 to 1.
std::array<float, 3> mean_colour(Frame frame);

/// CIE L*, from 0 to 100, of an sRGB frame with the shape of `out`.
void lightness(Frame frame, Tile& out);

/// Lengths are in heights of the picture, from its top left.
struct Gabor {
  double x, y;
  double direction;  ///< of motion, in degrees anticlockwise from rightward
  double cycles;     ///< per height
  double width;      ///< the standard deviation of the envelope
  double hertz;
};

/// The log amplitudes of a pyramid of quadrature pairs of space-time Gabor filters (Nishimoto et
/// al., 2011). They span two thirds of a second around each frame, and see black beyond the film.
class MotionEnergy {
 public:
  /// Below this many frames per second, the fastest filters would alias.
  static constexpr double least_rate = 8;

  MotionEnergy(Index width, Index height, double rate, RowSink sink);

  [[nodiscard]] const std::vector<Gabor>& filters() const { return filters_; }
  void add(const Tile& lightness);
  /// Gives the rows that were waiting for later frames.
  void finish();

 private:
  /// The filters of one scale and orientation, at every place of its grid.
  struct Bank {
    Range rows;  ///< of `vertical_`: a real and an imaginary one for each row of the grid
    Index columns;
    Tile horizontal;
  };

  /// Where a filter finds its response in space, and its taps in time.
  struct Source {
    Index place;
    Index tap;
    float sign;  ///< -1 takes the conjugate, which reverses the direction
  };

  void add_scale(double cycles, Index width, Index height);
  void advance();

  RowSink sink_;
  std::vector<Gabor> filters_;
  std::vector<Source> sources_;
  std::vector<Bank> banks_;
  Index places_ = 0;
  Tile vertical_;
  Tile taps_;     ///< (real and imaginary by frequency) x frames, latest first
  Tile history_;  ///< a ring of frames x (real and imaginary by place)
  Index frames_ = 0;
  Tile picture_, columns_, grid_, turned_taps_, filtered_;
  Eigen::ArrayXf energies_;
};

/// Sound in blocks of a hundredth of a second. A row is the mean square, then the pitch in hertz
/// by YIN (de Cheveigne & Kawahara, 2002) or 0, then 1 or 0 for whether there is a pitch.
class Sound {
 public:
  static constexpr int rate = 24'000;
  static constexpr Index block = rate / 100;

  explicit Sound(RowSink sink);

  void add(std::span<const float> samples);
  void finish();

 private:
  void measure_block();

  RowSink sink_;
  std::vector<float> samples_;  ///< from a little before the next block
  Index heard_ = 0;
  Index measured_ = 0;
  Eigen::ArrayXXf differences_;  ///< lags x a ring of blocks
  Eigen::ArrayXf squares_;       ///< the same ring's mean squares
};

/// Averages rows that each last `from` into rows that each last `to`, by their overlap.
class Averager {
 public:
  Averager(double from, double to, RowSink sink) : ratio_(to / from), sink_(std::move(sink)) {}

  void add(std::span<const float> row);
  /// Gives a last row that is only partly covered.
  void finish();

 private:
  double ratio_;
  RowSink sink_;
  Array sum_;
  double weight_ = 0;
  double taken_ = 0;
  double given_ = 0;
};

}  // namespace gyrus::film
