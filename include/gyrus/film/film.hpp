#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "gyrus/core/range.hpp"

namespace gyrus::film {

/// Red, green and blue of each pixel, row by row from the top.
using Frame = std::span<const std::uint8_t>;

struct Picture {
  double aspect;  ///< width over height, as shown
  double rate;    ///< frames per second
};

/// A file with pictures, sound or both. Each is streamed once, from the time of the first picture.
/// Damage is refused when it is met.
class Film {
 public:
  virtual ~Film() = default;

  [[nodiscard]] virtual std::optional<Picture> picture() const = 0;
  [[nodiscard]] virtual bool has_sound() const = 0;
  /// Scaled to this size. Frames are repeated or dropped to keep the picture's rate.
  virtual void read_frames(Index width, Index height, const std::function<void(Frame)>& use) = 0;
  /// The mean of the channels, at this rate, with silence in any gaps.
  virtual void read_sound(int rate, const std::function<void(std::span<const float>)>& use) = 0;
};

/// Refuses a file that cannot be decoded, and any file in a build without FFmpeg.
std::unique_ptr<Film> open_film(const std::filesystem::path& file);

}  // namespace gyrus::film

/// The FFmpeg module's export. The caller owns the film.
extern "C" gyrus::film::Film* gyrus_open_film(const char* file);
