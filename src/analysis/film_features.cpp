#include "gyrus/analysis/film_features.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "gyrus/core/error.hpp"
#include "gyrus/engine/file.hpp"
#include "gyrus/film/measures.hpp"
#include "gyrus/io/row_writer.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;
using Row = std::span<const float>;

constexpr double fastest_rate = 1'000;
constexpr double widest_aspect = 10;

struct BandFile {
  const char* band;
  const char* file;
};

constexpr std::array<BandFile, 3> band_files{
    {{"colour", "colour.tsv"}, {"motion", "motion.npy"}, {"sound", "sound.tsv"}}};

/// A band on its way to a file, at the rate of the rows.
class Band {
 public:
  Band(const fs::path& file, const std::vector<std::string>& columns, double from, double to)
      : writer_(file, columns), averager_(from, to, [this](Row row) { writer_.add(row); }) {}

  void add(Row row) { averager_.add(row); }

  void close() {
    averager_.finish();
    writer_.close();
  }

 private:
  io::RowWriter writer_;
  film::Averager averager_;
};

class Extraction {
 public:
  explicit Extraction(const FilmFeatures& wanted)
      : wanted_(wanted), film_(film::open_film(wanted.film)), picture_(film_->picture()) {
    for (const BandFile& each : band_files) {
      const std::string band = each.band;
      const bool exists = band == "sound" ? film_->has_sound() : picture_.has_value();
      const bool named = std::ranges::count(wanted.bands, band) > 0;
      if (named && !exists)
        refuse("{}: has no {}", wanted.film.string(), band == "sound" ? "sound" : "pictures");
      if (named || (exists && wanted.bands.empty())) files_[band] = each.file;
    }
    period_ = wanted.tr.value_or(picture_ ? 1 / picture_->rate : 0.01);
    if (!picture_) return;
    const double slowest = files_.contains("motion") ? film::MotionEnergy::least_rate : 1e-3;
    if (picture_->rate < slowest || picture_->rate > fastest_rate) {
      refuse("{}: has {:g} frames a second, but these bands need {:g} to {:g}",
             wanted.film.string(), picture_->rate, slowest, fastest_rate);
    }
    if (std::max(picture_->aspect, 1 / picture_->aspect) > widest_aspect)
      refuse("{}: one side is over {:g} times the other", wanted.film.string(), widest_aspect);
  }

  std::string write(const fs::path& folder) {
    // Sound has as many rows as the pictures, whether or not they are asked for.
    if (picture_) write_pictures(*picture_, folder);
    if (files_.contains("sound")) write_sound(folder / files_.at("sound"));
    std::string config = "# For an encoding config in this folder.\n";
    std::vector<std::string> names;
    for (const auto& [band, file] : files_) {
      names.push_back(file);
      config += fmt::format("\n[[band]]\nname = \"{}\"\nfile = \"{}\"\n", band, file);
      if (!wanted_.tr) config += fmt::format("rate = {}\n", picture_ ? picture_->rate : 100);
    }
    engine::write_text(folder / "bands.toml", config, engine::IfPresent::replace);
    return fmt::format("{}: {} rows of {:g} s", fmt::join(names, ", "), rows_, period_);
  }

 private:
  static void describe(const std::vector<film::Gabor>& filters, const fs::path& file) {
    io::RowWriter table(file, {"x", "y", "direction", "cycles", "width", "hertz"});
    for (const film::Gabor& one : filters) {
      std::vector<float> row;
      for (const double value : {one.x, one.y, one.direction, one.cycles, one.width, one.hertz})
        row.push_back(static_cast<float>(value));
      table.add(row);
    }
    table.close();
  }

  void write_pictures(const film::Picture& picture, const fs::path& folder) {
    const double frame = 1 / picture.rate;
    Tile lightness(wanted_.height,
                   std::lround(picture.aspect * static_cast<double>(wanted_.height)));
    std::unique_ptr<Band> colour;
    std::unique_ptr<Band> motion;
    std::unique_ptr<film::MotionEnergy> energy;
    if (files_.contains("colour")) {
      const std::vector<std::string> columns{"hue", "saturation", "brightness"};
      colour = std::make_unique<Band>(folder / files_.at("colour"), columns, frame, period_);
    }
    if (files_.contains("motion")) {
      energy = std::make_unique<film::MotionEnergy>(
          lightness.cols(), lightness.rows(), picture.rate, [&](Row row) { motion->add(row); });
      motion = std::make_unique<Band>(folder / files_.at("motion"),
                                      std::vector<std::string>(energy->filters().size()), frame,
                                      period_);
      describe(energy->filters(), folder / "motion_filters.tsv");
    }
    film::Averager counter(frame, period_, [&](Row) { ++rows_; });
    film_->read_frames(lightness.cols(), lightness.rows(), [&](film::Frame pixels) {
      counter.add({});
      if (colour) colour->add(film::mean_colour(pixels));
      if (!energy) return;
      film::lightness(pixels, lightness);
      energy->add(lightness);
    });
    counter.finish();
    if (colour) colour->close();
    if (!energy) return;
    energy->finish();
    motion->close();
  }

  void write_sound(const fs::path& file) {
    io::RowWriter table(file, {"amplitude", "pitch", "voiced"});
    film::Averager averager(0.01, period_, [&](Row means) {
      if (picture_ && table.rows() == rows_) return;
      table.add(std::array{std::sqrt(means[0]), means[2] > 0 ? means[1] / means[2] : 0, means[2]});
    });
    film::Sound sound([&](Row row) { averager.add(row); });
    film_->read_sound(film::Sound::rate, [&](Row samples) { sound.add(samples); });
    sound.finish();
    averager.finish();
    while (table.rows() < rows_) table.add(std::array<float, 3>{});
    table.close();
    rows_ = table.rows();
  }

  const FilmFeatures& wanted_;
  std::unique_ptr<film::Film> film_;
  std::optional<film::Picture> picture_;
  std::map<std::string, std::string> files_;  ///< by band
  double period_ = 0;
  Index rows_ = 0;
};

}  // namespace

std::string write_film_features(const FilmFeatures& wanted, const fs::path& folder) {
  for (const std::string& band : wanted.bands) {
    if (std::ranges::count(band_files, band, &BandFile::band) == 0)
      refuse("--bands {}: the bands are colour, motion and sound", band);
  }
  if (wanted.tr && !(*wanted.tr >= 0.001 && *wanted.tr <= 1e6))
    refuse("features: --tr must be from 0.001 to 1e6 seconds");
  // The finest filters have 16 cycles a height.
  if (wanted.height < 36 || wanted.height > 1080)
    refuse("features: --height must be from 36 to 1080 pixels");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    refuse("{}: is not an empty folder", folder.string());
  Extraction extraction(wanted);

  // Bands of half a film must not pass for whole ones.
  const fs::path draft = folder / "unfinished";
  engine::make_writable_folder(draft);
  try {
    std::string written = extraction.write(draft);
    for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(draft), {}))
      fs::rename(file, folder / file.filename());
    fs::remove(draft);
    return written;
  } catch (...) {
    fs::remove_all(draft);
    throw;
  }
}

}  // namespace gyrus::analysis
