#include <cmath>

#include "gyrus/film/measures.hpp"

namespace gyrus::film {
namespace {

template <std::size_t Size, typename Function>
std::array<float, Size> tabulate(const Function& function) {
  std::array<float, Size> table{};
  for (std::size_t i = 0; i < Size; ++i)
    table[i] = static_cast<float>(function(static_cast<double>(i)));
  return table;
}

}  // namespace

std::array<float, 3> mean_colour(Frame frame) {
  static const auto inverse = tabulate<256>([](double i) { return i > 0 ? 1 / i : 0; });
  double hues = 0;
  double saturations = 0;
  Index brightnesses = 0;
  for (std::size_t i = 0; i < frame.size(); i += 3) {
    const int red = frame[i];
    const int green = frame[i + 1];
    const int blue = frame[i + 2];
    const int most = std::max(red, std::max(green, blue));
    const int chroma = most - std::min(red, std::min(green, blue));
    // In sixths of the circle, times the chroma.
    const int turn = most == red     ? green - blue + (green < blue ? 6 * chroma : 0)
                     : most == green ? blue - red + 2 * chroma
                                     : red - green + 4 * chroma;
    hues += static_cast<float>(turn) * inverse[chroma];
    saturations += static_cast<float>(chroma) * inverse[most];
    brightnesses += most;
  }
  const double pixels = static_cast<double>(frame.size()) / 3;
  return {static_cast<float>(hues / 6 / pixels), static_cast<float>(saturations / pixels),
          static_cast<float>(static_cast<double>(brightnesses) / 255 / pixels)};
}

void lightness(Frame frame, Tile& out) {
  constexpr int levels = 2048;
  static const auto linear = tabulate<256>([](double i) {
    const double coded = i / 255;
    return levels * (coded > 0.04045 ? std::pow((coded + 0.055) / 1.055, 2.4) : coded / 12.92);
  });
  static const auto perceived = tabulate<levels + 2>([](double i) {
    const double luminance = i / levels;
    return luminance > 216.0 / 24389 ? 116 * std::cbrt(luminance) - 16 : luminance * 24389 / 27;
  });
  for (Index i = 0; i < out.size(); ++i) {
    const float level = 0.2126F * linear[frame[3 * i]] + 0.7152F * linear[frame[3 * i + 1]] +
                        0.0722F * linear[frame[3 * i + 2]];
    const int below = static_cast<int>(level);
    out(i) = perceived[below] +
             (level - static_cast<float>(below)) * (perceived[below + 1] - perceived[below]);
  }
}

}  // namespace gyrus::film
