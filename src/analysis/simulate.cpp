#include "gyrus/analysis/simulate.hpp"

#include <fmt/os.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "gyrus/core/error.hpp"
#include "gyrus/core/matrix.hpp"
#include "gyrus/core/random.hpp"
#include "gyrus/io/npy.hpp"
#include "gyrus/io/space.hpp"

namespace gyrus::analysis {
namespace {

namespace fs = std::filesystem;

constexpr double feature_memory = 0.8;
constexpr double noise_memory = 0.5;
/// The share of a voxel's tuning that all subjects have in common.
constexpr double shared_tuning = 0.7;
constexpr double voxel_size = 3;
constexpr double most_values = 4e9;

void check(const Simulation& wanted, const fs::path& folder) {
  const auto need = [](bool holds, const char* rule) {
    if (!holds) refuse("simulate: {}", rule);
  };
  need(wanted.subjects > 0 && wanted.runs > 0 && wanted.voxels > 0,
       "--subjects, --runs and --voxels must be positive");
  need(wanted.volumes >= 4, "--volumes must be at least 4");
  need(!wanted.bands.empty() && std::ranges::min(wanted.bands) > 0,
       "--bands must be positive widths");
  need(std::abs(wanted.correlation) < 1, "--correlation must lie between -1 and 1");
  need(wanted.signal >= 0 && wanted.signal < 1, "--signal must be at least 0 and below 1");
  need(wanted.tr > 0 && std::isfinite(wanted.tr), "--tr must be positive");
  need(wanted.format == "nii.gz" || wanted.format == "npy", "--format must be nii.gz or npy");
  const double widest =
      static_cast<double>(std::max(wanted.voxels, std::ranges::max(wanted.bands)));
  need(static_cast<double>(wanted.volumes) * widest <= most_values,
       "a run may hold at most 4e9 values");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    refuse("{}: is not an empty folder", folder.string());
  }
}

Tile gaussian(Index rows, Index columns, RandomStream random) {
  Tile values(rows, columns);
  for (float& value : std::span(values.data(), values.size()))
    value = static_cast<float>(random.normal());
  return values;
}

/// AR(1) columns of unit variance.
Tile smooth_series(Index rows, Index columns, double memory, RandomStream random) {
  Tile values = gaussian(rows, columns, random);
  for (Index row = 1; row < rows; ++row) {
    values.row(row) =
        memory * values.row(row - 1) + std::sqrt(1 - memory * memory) * values.row(row);
  }
  return values;
}

/// The voxels nearest the centre of a cube.
io::Space ball_of(Index voxels) {
  const auto side = static_cast<Index>(std::cbrt(2.0 * static_cast<double>(voxels))) + 3;
  const double centre = static_cast<double>(side - 1) / 2;
  const double corner = -centre * voxel_size;
  io::Space space{
      .shape = {side, side, side},
      .affine = {voxel_size, 0, 0, corner, 0, voxel_size, 0, corner, 0, 0, voxel_size, corner},
      .voxels = indices_in({0, side * side * side})};
  std::ranges::stable_sort(space.voxels, {}, [&](Index cell) {
    const Eigen::Array3<Index> place(cell % side, cell / side % side, cell / side / side);
    return (place.cast<double>() - centre).square().sum();
  });
  space.voxels.resize(voxels);
  std::ranges::sort(space.voxels);
  return space;
}

std::vector<Tile> make_bands(const Simulation& wanted) {
  std::vector<Tile> bands;
  for (const Index width : wanted.bands) {
    const std::uint64_t band = bands.size();
    Tile values = smooth_series(wanted.runs * wanted.volumes, width, feature_memory,
                                {wanted.seed, "features", band});
    if (band > 0) {
      const Tile mixtures =
          gaussian(bands[0].cols(), width, {wanted.seed, "mixtures", band}).colwise().normalized();
      values = wanted.correlation * (bands[0] * mixtures) +
               std::sqrt(1 - wanted.correlation * wanted.correlation) * values;
    }
    bands.push_back(values);
  }
  return bands;
}

std::span<const float> span_of(const Tile& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

std::string subject_id(Index subject) {
  return fmt::format("{:02}", subject + 1);
}

std::string response_name(const Simulation& wanted, const std::string& subject, Index run) {
  return fmt::format("sub-{}_run-{}_bold.{}", subject, run + 1, wanted.format);
}

void write_config(const Simulation& wanted, const fs::path& file) {
  std::vector<std::string> subjects;
  for (const Index subject : indices_in({0, wanted.subjects}))
    subjects.push_back(subject_id(subject));
  std::vector<std::string> runs;
  for (const Index run : indices_in({0, wanted.runs}))
    runs.push_back(response_name(wanted, "{subject}", run));
  auto out = fmt::output_file(file.string());
  out.print(
      "# Simulated: truth.nii.gz holds the number of the band that drives each voxel, or 0.\n"
      "analysis = \"encoding\"\nseed = {}\n\n[data]\nsubjects = {}\nresponses = {}\n"
      "mask = \"mask.nii.gz\"\ntr = {}\n",
      wanted.seed, subjects, runs, wanted.tr);
  for (std::size_t band = 1; band <= wanted.bands.size(); ++band) {
    out.print("\n[[band]]\nname = \"band{0}\"\nfile = \"band{0}.npy\"\n", band);
  }
  out.close();
}

}  // namespace

void simulate(const Simulation& simulation, const fs::path& folder) {
  check(simulation, folder);
  fs::create_directories(folder);
  const io::Space space = ball_of(simulation.voxels);
  const std::vector<Tile> bands = make_bands(simulation);
  const std::vector<Range> slabs = split_evenly({0, simulation.voxels}, std::ssize(bands) + 1);
  Tile truth = Tile::Zero(1, simulation.voxels);
  for (std::size_t band = 0; band < bands.size(); ++band) {
    io::write_npy(folder / fmt::format("band{}.npy", band + 1), bands[band].rows(),
                  bands[band].cols(), span_of(bands[band]));
    if (simulation.signal > 0)
      truth.middleCols(slabs[band].begin, slabs[band].size())
          .setConstant(static_cast<float>(band + 1));
  }
  io::write_map(folder / "truth.nii.gz", space, span_of(truth), 0);
  io::write_map(folder / "mask.nii.gz", space, span_of(Tile::Ones(1, simulation.voxels)), 0);

  for (Index subject = 0; subject < simulation.subjects; ++subject) {
    const std::string id = subject_id(subject);
    for (Index run = 0; run < simulation.runs; ++run) {
      Tile responses = std::sqrt(1 - simulation.signal) *
                       smooth_series(simulation.volumes, simulation.voxels, noise_memory,
                                     {simulation.seed, "noise " + id, std::uint64_t(run)});
      for (std::size_t band = 0; band < bands.size(); ++band) {
        const auto tuning_of = [&](const std::string& whose) {
          return gaussian(bands[band].cols(), slabs[band].size(),
                          {simulation.seed, "tuning " + whose, band});
        };
        const Tile tuning =
            std::sqrt(shared_tuning) * tuning_of("") + std::sqrt(1 - shared_tuning) * tuning_of(id);
        responses.middleCols(slabs[band].begin, slabs[band].size()) +=
            bands[band].middleRows(run * simulation.volumes, simulation.volumes) *
            Tile(std::sqrt(simulation.signal) * tuning.colwise().normalized());
      }
      const fs::path file = folder / response_name(simulation, id, run);
      if (simulation.format == "npy") {
        io::write_npy(file, responses.rows(), responses.cols(), span_of(responses));
      } else {
        io::write_map(file, space, span_of(responses), 0);
      }
    }
  }
  write_config(simulation, folder / "config.toml");
}

}  // namespace gyrus::analysis
