#include <cmath>
#include <complex>
#include <numbers>

#include "gyrus/compute/buffer.hpp"
#include "gyrus/compute/host.hpp"
#include "gyrus/film/measures.hpp"

// A complex Gabor filter is a product of one along x, one along y and one in time. So a frame is
// filtered down its columns, the few results along their rows, and those in time. The two
// directions of an orientation, and all temporal frequencies, share the first two steps.
namespace gyrus::film {
namespace {

using compute::block_of;
using compute::multiply_on_host;

constexpr double turn = 2 * std::numbers::pi;
constexpr std::array<double, 4> scales{2, 4, 8, 16};
constexpr std::array<double, 3> frequencies{0, 2, 4};
constexpr Index orientations = 4;
constexpr double widest_envelope = 0.3;
constexpr double cycles_per_width = 0.6;
constexpr double spacing = 3.5;  // in widths

/// As many as fit, around the middle.
std::vector<double> centres(double extent, double width) {
  const double gap = spacing * width;
  const auto each_way = static_cast<Index>(std::max(0.0, (extent - gap) / gap / 2));
  std::vector<double> found;
  for (const Index i : indices_in({-each_way, each_way + 1}))
    found.push_back(extent / 2 + gap * static_cast<double>(i));
  return found;
}

/// For each centre, the real and imaginary rows of a wave under an envelope, at 0, step, 2 step,
/// ...
Tile waves(const std::vector<double>& at, double width, double cycles, Index count, double step) {
  Tile rows(2 * std::ssize(at), count);
  for (Index centre = 0; centre < std::ssize(at); ++centre) {
    for (Index i = 0; i < count; ++i) {
      const double offset = static_cast<double>(i) * step - at[centre];
      const double envelope = std::exp(-offset * offset / (2 * width * width));
      // Far tails would make slow subnormal products.
      const std::complex wave = std::polar(envelope < 1e-9 ? 0 : envelope, turn * cycles * offset);
      rows(2 * centre, i) = static_cast<float>(wave.real());
      rows(2 * centre + 1, i) = static_cast<float>(wave.imag());
    }
  }
  return rows;
}

void append_rows(Tile& to, const Tile& rows) {
  to.conservativeResize(to.rows() + rows.rows(), rows.cols());
  to.bottomRows(rows.rows()) = rows;
}

/// Of a complex product, from the four products of real and imaginary parts at (row, column).
std::array<float, 2> product_at(const Tile& parts, Index row, Index column, float sign = 1) {
  return {parts(row, column) - sign * parts(row + 1, column + 1),
          parts(row + 1, column) + sign * parts(row, column + 1)};
}

}  // namespace

MotionEnergy::MotionEnergy(Index width, Index height, double rate, RowSink sink)
    : sink_(std::move(sink)), picture_(compute::padded(Tile::Zero(height, width))) {
  for (const double cycles : scales) add_scale(cycles, width, height);
  const double span = std::floor(rate * 2 / 3 + 1e-9);
  for (const double hertz : frequencies) {
    append_rows(taps_,
                waves({0.5}, widest_envelope, hertz * span / rate, std::lround(span), 1 / span));
  }
  history_ = compute::padded(Tile::Zero(taps_.cols(), 2 * places_));
  columns_.resize(vertical_.rows(), picture_.cols());
  turned_taps_.resizeLike(taps_);
  filtered_.resize(taps_.rows(), history_.cols());
  energies_.resize(std::ssize(filters_));
}

void MotionEnergy::add_scale(double cycles, Index width, Index height) {
  const double envelope = std::min(cycles_per_width / cycles, widest_envelope);
  const double aspect = static_cast<double>(width) / static_cast<double>(height);
  const std::vector<double> xs = centres(aspect, envelope);
  const std::vector<double> ys = centres(1, envelope);
  // The orientations, and then the envelope alone, which sees flicker.
  const Index first = places_;
  const Index grid = std::ssize(xs) * std::ssize(ys);
  for (Index bank = 0; bank <= orientations; ++bank, places_ += grid) {
    const double angle = turn / 2 * static_cast<double>(bank) / orientations;
    const double own = bank < orientations ? cycles : 0;
    const Tile across =
        waves(xs, envelope, -own * std::cos(angle), width, aspect / static_cast<double>(width - 1));
    banks_.push_back({Range{0, 2 * std::ssize(ys)}.shifted(vertical_.rows()), std::ssize(xs),
                      compute::padded(across.transpose())});
    append_rows(vertical_, waves(ys, envelope, own * std::sin(angle), height,
                                 1 / static_cast<double>(height - 1)));
  }
  for (Index direction = 0; direction < 2 * orientations; ++direction) {
    const bool reversed = direction >= orientations;
    for (Index place = 0; place < grid; ++place) {
      for (Index tap = reversed ? 1 : 0; tap < std::ssize(frequencies); ++tap) {
        Gabor filter{xs[place / std::ssize(ys)],
                     ys[place % std::ssize(ys)],
                     std::fmod(180 + 180 * static_cast<double>(direction) / orientations, 360),
                     cycles,
                     envelope,
                     frequencies.at(tap)};
        filters_.push_back(filter);
        sources_.push_back(
            {first + direction % orientations * grid + place, tap, reversed ? -1.F : 1.F});
        if (direction > 0) continue;
        filter.cycles = 0;
        filters_.push_back(filter);
        sources_.push_back({first + orientations * grid + place, tap, 1});
      }
    }
  }
}

void MotionEnergy::add(const Tile& lightness) {
  picture_.leftCols(lightness.cols()) = lightness;
  multiply_on_host(block_of(vertical_), block_of(picture_), block_of(columns_));
  float* to = &history_(frames_ % history_.rows(), 0);
  for (const Bank& bank : banks_) {
    grid_.resize(bank.rows.size(), bank.horizontal.cols());
    multiply_on_host(block_of(columns_).slice(bank.rows).strip({0, lightness.cols()}),
                     block_of(bank.horizontal), block_of(grid_));
    for (Index x = 0; x < bank.columns; ++x) {
      for (Index row = 0; row < grid_.rows(); row += 2)
        to = std::ranges::copy(product_at(grid_, row, 2 * x), to).out;
    }
  }
  advance();
}

void MotionEnergy::advance() {
  const Index span = history_.rows();
  const Index latest = frames_++;
  if (latest < (span - 1) / 2) return;
  for (Index age = 0; age < span; ++age)
    turned_taps_.col((latest + span - age) % span) = taps_.col(age);
  multiply_on_host(block_of(turned_taps_), block_of(history_), block_of(filtered_));
  for (Index i = 0; i < energies_.size(); ++i) {
    const Source& source = sources_[i];
    const auto [real, imaginary] =
        product_at(filtered_, 2 * source.tap, 2 * source.place, source.sign);
    energies_[i] = real * real + imaginary * imaginary;
  }
  energies_ = (energies_.sqrt() + 1e-5F).log();
  sink_({energies_.data(), filters_.size()});
}

void MotionEnergy::finish() {
  for (Index waiting = (history_.rows() - 1) / 2; waiting > 0; --waiting) {
    history_.row(frames_ % history_.rows()).setZero();
    advance();
  }
}

}  // namespace gyrus::film
